import json

from tests.support.broker import free_port
from tests.support.data import as_objects
from tests.support.drift import regimes
from tests.support.kafka import streammeans, wait_for


def drift_events(deployment):
    events = (json.loads(message.value()) for message in deployment.read(deployment.events))
    return [event for event in events if event["event"].startswith("drift")]


def test_an_episode_is_published_once_through_crashes_and_replicas(deployment):
    rows = sum(regimes("independent", 24_000))
    rows[12_000:18_000, 2] += 4
    values, flags = as_objects(rows), ["--k", 5, "--baseline", "5000records"]
    deployment.create(partitions=2)

    def send(start, stop, replicas):
        for partition in range(2):
            deployment.send(values[start + partition : stop : 2], partition, key=b"pump")
        wait_for(lambda: all(replica.metric("model_records") == stop for replica in replicas))

    first = deployment.start(*flags)
    send(0, 3000, [first])
    assert 0 < first.metric("baseline_progress") < 1
    first.kill()
    replicas = [deployment.start(*flags), deployment.start(*flags, port=free_port())]
    wait_for(lambda: all("partitions [0]" in r.log or "partitions [1]" in r.log for r in replicas))
    send(3000, 12_000, replicas)
    send(12_000, 15_000, replicas)
    wait_for(lambda: all(replica.metric("drift_episodes_open") == 1 for replica in replicas))
    replicas[0].kill()
    send(15_000, 24_000, replicas[1:])
    wait_for(lambda: replicas[1].metric("drift_episodes_open") == 0)

    start, end = drift_events(deployment)
    assert (start["event"], end["event"], start["features"]) == (
        "drift_started",
        "drift_ended",
        ["x2"],
    )
    assert "drift 1 ended" in replicas[1].log


def test_pin_ends_a_weeks_baseline_and_later_renews_it(deployment):
    rows = sum(regimes("independent", 12_000))
    rows[2000::5, 2] += 6
    values = [
        value[:-1] + b',"tags":{"unit":"u%d"}}' % (n % 5)
        for n, value in enumerate(as_objects(rows))
    ]
    deployment.create()
    deployment.send(values[:2000])
    replica = deployment.start("--k", 5, "--device-field", "tags.unit").wait_for_records(2000)
    assert replica.metric("baseline_progress") < 0.01

    assert "ends now" in streammeans("model", "pin", *deployment.flags).stdout
    wait_for(lambda: replica.metric("baseline_progress") == 1)
    deployment.send(values[2000:4000])
    wait_for(lambda: replica.metric("drift_episodes_open") == 1)
    assert "new baseline" in streammeans("model", "pin", *deployment.flags).stdout
    wait_for(lambda: replica.metric("drift_episodes_open") == 0)

    assert [event["devices"] for event in drift_events(deployment)] == [["u0"], ["u0"]]
