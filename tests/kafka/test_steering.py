"""An operator changes the model of a running service."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Event

import numpy as np
import pytest

from processor.state import chunks
from tests.chaos import checker, evidence
from tests.support.broker import free_port
from tests.support.data import around, as_objects
from tests.support.kafka import streammeans, wait_for

LOW, MIDDLE, HIGH, FAR = [0, 0], [40, 40], [80, 0], [300, 300]


def steer(deployment, *words):
    done = streammeans("model", *words, *deployment.flags)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(deployment, *words):
    done = streammeans("model", *words, *deployment.flags, input="")
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    return done.stderr


def model_file(path, centroids, features=("x0", "x1"), **more):
    clusters = [
        {"id": n, "centroid": list(at), "count": 100, "spread": 2} for n, at in enumerate(centroids)
    ]
    path.write_text(json.dumps({"format": 1, "features": features, "clusters": clusters, **more}))
    return path


def ids_by_place(deployment):
    clusters = deployment.model()["clusters"]
    return {tuple(np.round(each["centroid"], -1).astype(int)): each["id"] for each in clusters}


def trained(deployment, *flags):
    deployment.create()
    deployment.send(as_objects(around([LOW, MIDDLE], 11_000)))
    return deployment.start("--k", 2, *flags).wait_for_records(11_000)


def test_import_and_rollback_on_two_busy_replicas_lose_nothing_and_reuse_no_id(
    deployment, tmp_path
):
    deployment.create(partitions=2)
    values = as_objects(around([LOW, MIDDLE, HIGH], 200_000))
    for partition in (0, 1):
        deployment.send(values[:12_000], partition)
    replicas = [deployment.start("--k", 3, "--scale", "none", port=free_port()) for _ in range(2)]
    wait_for(lambda: all(len(replica.partitions()) == 1 for replica in replicas))
    wait_for(lambda: replicas[0].metric("model_records") == 24_000)
    before, generation = ids_by_place(deployment), deployment.model()["generation"]
    # Its columns are in another order, and its ids mean other clusters.
    other = model_file(tmp_path / "m.json", [FAR, HIGH[::-1], LOW], features=["x1", "x0"])
    enough = Event()

    def feed():
        for start in range(0, len(values), 10):
            deployment.send(values[start : start + 10], partition=start // 10 % 2)
            if enough.wait(0.05):
                break
        return 24_000 + start + 10

    def all_label_with(number):
        wait_for(lambda: all(replica.metric("generation") == number for replica in replicas))
        seen = [replica.metric("records_total") for replica in replicas]
        for replica, count in zip(replicas, seen, strict=True):
            replica.wait_for_records(count + 20)

    with ThreadPoolExecutor() as pool:
        sent = pool.submit(feed)
        try:
            steer(deployment, "import", other)
            all_label_with(generation + 1)
            imported = ids_by_place(deployment)
            steer(deployment, "rollback", generation)
            all_label_with(generation + 2)
            restored = ids_by_place(deployment)
            steer(deployment, "import", model_file(other, [[-300, -300], LOW, HIGH]))
        finally:
            enough.set()
    wait_for(lambda: all(each.metric("model_records") == sent.result() for each in replicas))

    assert imported == {(0, 0): before[0, 0], (80, 0): before[80, 0], (300, 300): 3}
    assert restored == before
    assert ids_by_place(deployment)[-300, -300] == 4
    found = evidence.gather(deployment.brokers, deployment.input, deployment.group)
    assert checker.judge(found) == {}
    labels = {
        (each["generation"], each["partition"], each["cluster"]) for each in deployment.outputs()
    }
    for partition in (0, 1):
        assert (generation + 1, partition, before[40, 40]) not in labels
        assert (generation + 2, partition, before[40, 40]) in labels
    causes = re.findall("warm-up|import|rollback", steer(deployment, "history"))
    assert causes == ["warm-up", "import", "rollback", "import"]


def test_names_reach_outputs_metrics_and_the_model_file(deployment):
    replica = trained(deployment)
    low, name = ids_by_place(deployment)[0, 0], 'idle "é" [b]'

    steer(deployment, "name", f"{low}={name}", f"{1 - low}=busy")
    steer(deployment, "name", f"{1 - low}=")
    deployment.send(as_objects(np.array([LOW, MIDDLE])))

    replica.wait_for_records(11_002)
    assert [each.get("name") for each in deployment.outputs()[-3:]] == [None, name, None]
    assert replica.metric("centroid_info", centroid=str(low), name=name) == 1
    assert deployment.model()["clusters"][low]["name"] == name
    assert name in steer(deployment, "show")


def test_a_reset_asks_first_frees_the_settings_and_can_be_undone(deployment):
    replica = trained(deployment)
    before = deployment.model()
    assert "--yes" in refusal(deployment, "reset")
    replica.stop()

    assert f"rollback {before['generation']}" in steer(deployment, "reset", "--yes")
    deployment.send([b'{"volts":%d,"amps":%d}' % (n % 3 * 90, n % 3 * 7) for n in range(11_000)])
    replica = deployment.start("--k", 3, "--distance", "manhattan").wait_for_records(11_000)

    after = deployment.model()
    assert (after["features"], after["records"]) == (["volts", "amps"], 22_000)
    assert [cluster["id"] for cluster in after["clusters"]] == [2, 3, 4]
    assert deployment.read(deployment.dead_letters) == []
    assert "Stop the service" in refusal(deployment, "rollback", before["generation"])
    replica.stop()
    steer(deployment, "rollback", before["generation"])
    deployment.start("--k", 2).wait_until_ready()
    assert deployment.model()["clusters"] == before["clusters"]


def test_running_replicas_start_over_from_where_they_are(deployment):
    deployment.create(partitions=2)
    deployment.send(as_objects(around([LOW, MIDDLE], 11_000)), partition=1)
    replicas = [deployment.start("--k", 2, port=free_port()) for _ in range(2)]
    wait_for(lambda: all(len(replica.partitions()) == 1 for replica in replicas))
    wait_for(lambda: all(replica.metric("model_records") == 11_000 for replica in replicas))

    steer(deployment, "reset", "--yes")
    assert "was reset" in refusal(deployment, "show")
    deployment.send(as_objects(around([HIGH, FAR], 500)), partition=1)

    wait_for(lambda: all(replica.metric("model_records") == 11_500 for replica in replicas))
    assert ids_by_place(deployment).keys() == {(80, 0), (300, 300)}
    assert {each["cluster"] for each in deployment.outputs()[11_000:]} == {2, 3}


def test_a_frozen_service_labels_and_counts_but_learns_nothing(deployment):
    deployment.create()
    assert "--frozen needs a model" in deployment.refusal("--frozen")
    deployment.send(as_objects(around([LOW, MIDDLE], 11_000)))
    flags = ["--k", 2, "--half-life", "1000records"]
    learning = deployment.start(*flags, port=free_port()).wait_for_records(11_000)
    assert "without --frozen are running" in deployment.refusal(*flags, "--frozen")
    learning.wait_until_ready().stop()
    before = deployment.model()

    deployment.send(as_objects(around([[2, 2], FAR], 30_000)))
    frozen = deployment.start(*flags, "--frozen", port=free_port()).wait_for_records(30_000)
    assert "with --frozen are running" in deployment.refusal(*flags)

    after = deployment.model()
    assert (after["generation"], after["records"]) == (before["generation"], 41_000)
    assert [c["centroid"] for c in after["clusters"]] == [c["centroid"] for c in before["clusters"]]
    frozen.wait_until_ready().kill()  # the group still lists it for a while
    deployment.start(*flags).wait_until_ready()


def test_requests_that_cannot_work_are_refused_and_half_of_one_is_ignored(deployment, tmp_path):
    replica = trained(deployment)
    path = tmp_path / "m.json"
    key, value = next(chunks.split("request/1", b"the rest never came", 5))
    deployment.producer.produce(deployment.state, value, key)
    deployment.producer.flush()

    assert "no volts" in refusal(deployment, "import", model_file(path, [LOW], ["x0", "volts"]))
    assert "cosine" in refusal(deployment, "import", model_file(path, [HIGH], distance="cosine"))
    assert "generation 99" in refusal(deployment, "rollback", 99)
    assert "'7=far'" in refusal(deployment, "name", "7=far")
    assert "printable" in refusal(deployment, "name", "0=a\x1b[2J")

    steer(deployment, "import", model_file(path, [[0], [40]], ["x1"]))
    deployment.send([b'{"x0":900,"x1":40}'])
    replica.wait_for_records(11_001)
    assert deployment.outputs()[-1]["distance"] == 0


@pytest.mark.parametrize("is_by_time", [False, True])
def test_a_new_group_starts_where_it_is_told_and_only_once(deployment, is_by_time):
    deployment.create(partitions=2)
    an_hour_ago_s = int(time.time()) - 3600
    for partition in (0, 1):
        old = [b'{"volts":%d}' % n for n in range(300)]
        deployment.send(old, partition, timestamp=1000 * an_hour_ago_s - 1)
    fresh = as_objects(around([LOW, MIDDLE], 200))
    start = datetime.fromtimestamp(an_hour_ago_s, UTC).isoformat() if is_by_time else "latest"
    if is_by_time:
        deployment.send(fresh)
    replica = deployment.start("--start-at", start).wait_until_ready()
    if not is_by_time:
        deployment.send(fresh)
    replica.wait_for_records(200).stop()

    deployment.send(fresh, partition=1)  # which has been idle so far
    deployment.start("--start-at", start).wait_for_records(200)

    places = sorted((each["partition"], each["offset"]) for each in deployment.outputs())
    assert places == [(partition, offset) for partition in (0, 1) for offset in range(300, 500)]
    assert deployment.read(deployment.dead_letters) == []
