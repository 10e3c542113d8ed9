import json
import signal
import subprocess
import time

import numpy as np
import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import ConfigResource, NewPartitions

from processor.model.recipe import Recipe
from tests.support.broker import free_port
from tests.support.data import as_arrays, as_objects, blobs, run_pipeline, same_grouping
from tests.support.kafka import streammeans, wait_for


def test_a_fed_file_gets_the_labels_and_the_model_that_cluster_gives(deployment, tmp_path):
    rows, truth = blobs(6000)
    table, saved = tmp_path / "rows.csv", tmp_path / "model.json"
    table.write_text("a,b,c\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows.tolist()))
    assert "Sent 6000 records" in streammeans("feed", table, *deployment.flags).stderr

    deployment.start("--k", 4).wait_for_records(6000).stop()

    from_file = streammeans("cluster", table, "--k", 4, "--save-model", saved)
    outputs = deployment.outputs()
    assert outputs == [json.loads(line) for line in from_file.stdout.splitlines()]
    assert same_grouping([output["cluster"] for output in outputs], truth)
    assert deployment.model() == json.loads(saved.read_text())
    assert "6,000 records" in streammeans("model", "show", *deployment.flags).stdout


def test_an_output_keeps_its_inputs_key_timestamp_headers_and_partition(deployment):
    deployment.create(partitions=3)
    headers = [("trace", b"\xff\x00"), ("empty", None), ("trace", b"again")]
    yesterday = int(time.time() * 1000) - 86_400_000
    deployment.send(
        [b'{"a": 1.50, "note": "\xc3\xa9"}'], 2, key=b"k", timestamp=yesterday, headers=headers
    )

    deployment.start().wait_for_records(1)

    [message] = deployment.read(deployment.output)
    assert (message.key(), message.partition(), message.headers()) == (b"k", 2, headers)
    assert message.timestamp()[1] == yesterday
    assert message.value() == (
        b'{"cluster":0,"distance":0.0,"outlier":false,"generation":1,"partition":2,"offset":0,'
        b'"input":{"a": 1.50, "note": "\xc3\xa9"}}'
    )


def test_a_timestamp_that_the_output_would_refuse_becomes_now(deployment):
    deployment.create(message_timestamp_after_max_ms=2**62)
    now = int(time.time() * 1000)
    deployment.send([b"[1]", b"junk"], timestamp=now + 10**10)

    deployment.start().wait_for_records(2)

    for topic in (deployment.output, deployment.dead_letters):
        [message] = deployment.read(topic)
        assert now <= message.timestamp()[1] <= time.time() * 1000


def test_a_slow_topic_starts_with_one_record_and_finds_its_k(deployment):
    deployment.create()
    replica = deployment.start().wait_until_ready()
    rows, truth = blobs(9000)
    deployment.send(as_objects(rows[:1]))
    replica.wait_for_records(1)
    deployment.send(as_objects(rows[1:6000]))
    replica.wait_for_records(6000)
    deployment.send(as_objects(rows[6000:]))
    replica.wait_for_records(9000)

    outputs, model = deployment.outputs(), deployment.model()
    assert same_grouping([output["cluster"] for output in outputs[6000:]], truth[6000:])
    assert len(model["clusters"]) == 4
    assert sum(entry["count"] for entry in model["clusters"] + model["retired"]) == 9000
    live = set()
    for event in (json.loads(message.value()) for message in deployment.read(deployment.events)):
        assert (event["event"] == "retired") == (set(event["clusters"]) <= live)
        assert f"clusters {event['event']}: {event['clusters']}" in replica.log
        live ^= set(event["clusters"])
    assert live == {entry["id"] for entry in model["clusters"]}


def test_a_topic_that_never_pauses_does_not_hold_up_the_warm_up(deployment):
    deployment.create()
    replica = deployment.start().wait_until_ready()

    def send_one_and_look():
        deployment.send([b"[1, 2]"])
        return replica.metric("records_total", outcome="labelled")

    assert wait_for(send_one_and_look) < 1000


@pytest.mark.parametrize("count", [1, 2])
def test_a_first_record_of_another_shape_does_not_fix_the_features(deployment, count):
    deployment.create(partitions=2)
    replicas = [deployment.start(port=free_port()).wait_until_ready() for _ in range(count)]
    deployment.send([b'{"booted": 1}'], partition=1)
    wait_for(lambda: replicas[0].metric("model_records"))

    deployment.send(as_objects(blobs(100)[0]), partition=1)

    wait_for(lambda: replicas[0].metric("model_records") == 101)
    assert deployment.model()["features"] == ["x0", "x1", "x2"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly_and_it_resumes(deployment, number):
    deployment.create()
    values = as_arrays(blobs(150_000)[0])
    deployment.send(values)
    first = deployment.start().wait_for_records(1)
    first.process.send_signal(number)
    assert first.process.wait(30) == 0
    done = deployment.outputs()
    assert len(deployment.read(deployment.output, "read_uncommitted")) == len(done)

    deployment.start().wait_for_records(len(values) - len(done)).wait_until_ready().stop()

    assert deployment.outputs() == run_pipeline(values, Recipe())[0]


def test_kafkas_timestamps_drive_forgetting(deployment):
    deployment.create(retention_ms=-1)
    day_ms = 86_400_000
    for day in range(140):
        stamp = int(time.time() * 1000) - (140 - day) * day_ms
        deployment.send([b"[%d]" % (50 * (day >= 70) + n % 3) for n in range(30)], timestamp=stamp)

    deployment.start("--k", 1).wait_for_records(4200)

    assert deployment.model()["clusters"][0]["centroid"] == [pytest.approx(51, abs=0.5)]


def test_a_fitted_model_starts_the_service_and_keeps_clusters_it_has_not_seen(deployment, tmp_path):
    rows, truth = blobs(40_000)
    history, saved = tmp_path / "history.jsonl", tmp_path / "model.json"
    history.write_bytes(b"\n".join(as_objects(rows[:4000])))
    assert streammeans("fit", history, "--k", 4, "--save-model", saved).returncode == 0
    fitted = json.loads(saved.read_text())["clusters"]
    live = rows[4000:][truth[4000:] == 0]
    deployment.create()
    deployment.send(as_objects(live))
    deployment.start("--model", saved).wait_for_records(len(live)).stop()
    deployment.send(as_objects(np.array([cluster["centroid"] for cluster in fitted])))

    deployment.start("--k", 4).wait_for_records(4)

    assert [o["cluster"] for o in deployment.outputs()[-4:]] == [c["id"] for c in fitted]


def test_the_textbook_algorithm_runs_on_one_partition_only(deployment):
    flags = ["--algorithm", "textbook", "--k", 2]
    deployment.create()
    deployment.send([b"[0]", b"[10]", b"[2]"])
    deployment.start(*flags).wait_for_records(3).stop()
    deployment.send([b"[4]", b"[8]"])
    deployment.start(*flags).wait_for_records(2).stop()
    assert [entry["centroid"] for entry in deployment.model()["clusters"]] == [[2], [9]]

    deployment.admin.create_partitions([NewPartitions(deployment.input, 2)])[
        deployment.input
    ].result()
    assert "one partition" in deployment.refusal(*flags)


def test_an_idle_service_writes_nothing(deployment):
    deployment.create()
    deployment.send(as_objects(blobs(50)[0]))
    replica = deployment.start().wait_for_records(50)
    time.sleep(0.5)  # commit markers land a moment after the commit
    topics = [deployment.output, deployment.state, deployment.events, deployment.dead_letters]
    before = [deployment.end_offsets(topic) for topic in topics]
    commits = replica.metric("commit_duration_seconds_count")

    time.sleep(2)

    assert [deployment.end_offsets(topic) for topic in topics] == before
    assert replica.metric("commit_duration_seconds_count") == commits
    assert replica.metric("checkpoint_age_seconds") >= 2


def test_aborted_input_is_ignored_and_markers_are_not_lag(deployment):
    deployment.create()
    upstream = Producer(deployment.config | {"transactional.id": deployment.input})
    upstream.init_transactions(30)
    for value in (b"[1]", b"[2]", b"[3]"):
        upstream.begin_transaction()
        upstream.produce(deployment.input, value)
        upstream.flush(30)
        (upstream.abort_transaction if value == b"[2]" else upstream.commit_transaction)(30)

    replica = deployment.start().wait_for_records(2)

    assert [(o["offset"], o["input"]) for o in deployment.outputs()] == [(0, [1]), (4, [3])]
    wait_for(lambda: replica.partitions() == {0} and replica.metric("lag_records") == 0)


def test_the_topics_that_it_creates_keep_what_is_written_to_them(deployment):
    deployment.create(partitions=3, retention_ms=-1)
    deployment.start().wait_until_ready()

    def setting(topic, name):
        resource = ConfigResource("topic", topic)
        return deployment.admin.describe_configs([resource])[resource].result()[name].value

    assert setting(deployment.state, "cleanup.policy") == "compact"
    assert setting(deployment.output, "retention.ms") == "-1"
    assert setting(deployment.dead_letters, "retention.ms") == "-1"
    assert len(deployment.partitions(deployment.output)) == 3


@pytest.mark.usefixtures("_prometheus")
def test_metrics_match_the_outputs_and_pass_promtool(deployment):
    deployment.create()
    deployment.send([*as_objects(blobs(6000)[0]), b"junk", None])
    replica = deployment.start("--k", 4).wait_for_records(6002)

    scrape = replica.get("/metrics")[1]
    subprocess.run(["promtool", "check", "metrics"], input=scrape, text=True, check=True)
    assert replica.get("/healthz")[0] == replica.get("/readyz")[0] == 200
    for outcome, count in {"labelled": 6000, "dead_lettered": 1, "skipped": 1}.items():
        assert replica.metric("records_total", outcome=outcome) == count
    outputs = deployment.outputs()
    total = sum(output["distance"] ** 2 for output in outputs)
    assert replica.metric("cost_total") == pytest.approx(total)
    assert replica.metric("running_cost") == pytest.approx(total)
    assert replica.metric("recent_cost") == pytest.approx(total / 6000, rel=0.2)
    for id_ in range(4):
        costs = [output["distance"] ** 2 for output in outputs if output["cluster"] == id_]
        assert replica.metric("centroid_records", centroid=str(id_)) == len(costs)
        assert replica.metric("centroid_cost", centroid=str(id_)) == pytest.approx(sum(costs))
