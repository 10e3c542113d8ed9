import signal
import time

import numpy as np
import pytest
from confluent_kafka import Producer, TopicPartition

from tests.support.broker import free_port
from tests.support.data import as_arrays, blobs
from tests.support.kafka import streammeans, wait_for

VALUES = as_arrays(blobs(6000)[0])


def learn_something(deployment, *flags):
    deployment.create()
    deployment.send(VALUES)
    deployment.start(*flags).wait_for_records(len(VALUES)).stop()


def assert_resumes(deployment, *flags):
    deployment.send(VALUES[:10])
    replica = deployment.start(*flags).wait_for_records(10)
    assert replica.metric("records_total") == 10
    assert replica.metric("model_records") == len(deployment.outputs())
    return replica


def test_it_waits_for_a_checkpoint_behind_an_open_transaction(deployment):
    deployment.create(deployment.state, cleanup_policy="compact")
    stranger = Producer(deployment.config | {"transactional.id": deployment.input})
    stranger.init_transactions(30)
    deployment.create()
    deployment.send(VALUES[:5990])
    replica = deployment.start().wait_for_records(5990)
    stranger.begin_transaction()
    stranger.produce(deployment.state, b"never committed", b"junk")
    stranger.flush(30)
    deployment.send(VALUES[5990:])
    replica.wait_for_records(6000).stop()

    replica = deployment.start()
    wait_for(lambda: replica.get("/healthz")[0] == 200)
    time.sleep(2)
    assert replica.get("/readyz")[0] == 503
    stranger.abort_transaction(30)

    assert replica.wait_until_ready().metric("model_records") == 6000


def test_a_model_of_many_chunks_restores_from_a_compacted_topic(deployment):
    quick = {"segment_ms": 100, "min_cleanable_dirty_ratio": 0.01}
    deployment.create(deployment.state, cleanup_policy="compact", max_message_bytes=4000, **quick)
    deployment.create()
    values = as_arrays(blobs(5300, k=8, d=60)[0])
    deployment.send(values[:5200])
    replica = deployment.start("--k", 8).wait_for_records(5200)
    for count in range(5210, 5301, 10):
        deployment.send(values[count - 10 : count])
        replica.wait_for_records(count)
    before = deployment.model()
    replica.stop()
    written = deployment.end_offsets(deployment.state)[0]

    wait_for(lambda: len(deployment.read(deployment.state)) < written - 40)

    assert deployment.model() == before
    assert np.shape([entry["centroid"] for entry in before["clusters"]]) == (8, 60)
    assert deployment.start("--k", 8).wait_until_ready().metric("model_records") == 5300


def test_without_the_groups_offsets_it_resumes_from_the_checkpoint(deployment):
    learn_something(deployment)
    deployment.admin.delete_consumer_groups([deployment.group])[deployment.group].result()
    assert_resumes(deployment)


def delete_input_before(deployment, offset):
    place = TopicPartition(deployment.input, 0, offset)
    [deleted] = deployment.admin.delete_records([place]).values()
    deleted.result()


def test_it_counts_input_that_was_deleted_unread_while_it_was_stopped_or_running(deployment):
    learn_something(deployment)
    deployment.send(VALUES[:7])
    delete_input_before(deployment, 6007)
    replica = assert_resumes(deployment, "-X", "session.timeout.ms=20000")
    assert "Up to 7 records of partition 0 were deleted" in replica.log
    assert replica.metric("lost_records_total") == 7

    replica.process.send_signal(signal.SIGSTOP)
    time.sleep(0.3)  # until its last fetch has come back empty
    deployment.send(VALUES[:50])
    delete_input_before(deployment, 6017 + 30)
    replica.process.send_signal(signal.SIGCONT)

    replica.wait_for_records(10 + 20)
    assert "Up to 30 records of partition 0 were deleted" in replica.log
    assert replica.metric("lost_records_total") == 7 + 30


def test_it_never_silently_starts_a_new_model(deployment):
    learn_something(deployment)
    deployment.delete(deployment.state)
    assert f"its model is not in {deployment.state}" in deployment.refusal()


def test_it_refuses_an_input_that_was_made_again(deployment):
    learn_something(deployment)
    deployment.delete(deployment.input)
    deployment.create()
    assert "deleted and made again" in deployment.refusal()


def test_it_refuses_other_model_settings(deployment):
    learn_something(deployment, "--seed", 3)
    assert "made with --seed 3" in deployment.refusal()
    assert_resumes(deployment, "--seed", 3)


def test_a_new_k_keeps_the_ids_that_survive_and_is_refused_beside_the_old(deployment):
    learn_something(deployment, "--k", 4)
    before = {entry["id"]: entry["centroid"] for entry in deployment.model()["clusters"]}
    old = deployment.start("--k", 4, port=free_port()).wait_until_ready()
    assert "stop all replicas first" in deployment.refusal("--k", 5)
    old.kill()  # so that the next waits to join, with a review due and no right to make it

    replica = deployment.start("--k", 5)
    wait_for(lambda: "born: [4]" in replica.log)

    after = {entry["id"]: entry["centroid"] for entry in deployment.model()["clusters"]}
    assert "Going back to the last checkpoint" not in replica.log
    assert after.keys() == before.keys() | {4}
    assert all(np.allclose(after[id_], before[id_], atol=1) for id_ in before)


def test_it_refuses_a_state_topic_that_expires(deployment):
    deployment.create()
    deployment.create(deployment.state, cleanup_policy="delete")
    assert "--add-config cleanup.policy=compact" in deployment.refusal()


def test_it_names_a_missing_input_and_a_missing_model(deployment):
    assert f"input topic {deployment.input} does not exist" in deployment.refusal()
    assert "There is no model" in streammeans("model", "show", *deployment.flags).stderr


def test_it_refuses_client_options_that_are_unsafe_or_unknown(deployment):
    deployment.create()
    assert "-X cannot set isolation.level" in deployment.refusal("-X", "isolation.level=x")
    assert 'property: "linger.mss"' in deployment.refusal("-X", "linger.mss=1")


@pytest.mark.parametrize("role", ["input", "state"])
def test_it_stops_when_a_topic_is_replaced_under_it(deployment, role):
    deployment.create()
    deployment.send(VALUES[:500])
    patient = ["-X", "session.timeout.ms=20000", "-X", "transaction.timeout.ms=2000"]
    replica = deployment.start(*patient).wait_for_records(500)
    topic = getattr(deployment, role)

    replica.process.send_signal(signal.SIGSTOP)  # so that it never sees the topic missing
    deployment.delete(topic)
    deployment.create(topic)
    deployment.send(VALUES[:800])
    replica.process.send_signal(signal.SIGCONT)

    assert replica.process.wait(60) == 1
    assert f"The topic {topic} was deleted" in replica.log
    if role == "input":
        assert len(deployment.read(deployment.output)) == 500
