"""Replicas with no partition, with an empty one, or busy with something slow."""

import re
import signal
import time

import pytest
from confluent_kafka import Producer

from tests.chaos import checker, evidence
from tests.support import rigged
from tests.support.broker import free_port
from tests.support.data import around, as_arrays, blobs
from tests.support.kafka import wait_for

VALUES = as_arrays(blobs(12_000)[0])
IMPATIENT = ["-X", "max.poll.interval.ms=2000"]


def broken_promises(deployment):
    return checker.judge(evidence.gather(deployment.brokers, deployment.input, deployment.group))


def wait_until_all_know(replicas, records):
    wait_for(lambda: all(replica.metric("model_records") == records for replica in replicas))


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_spare_replica_is_ready_follows_the_model_and_takes_over(deployment, protocol):
    deployment.create()
    deployment.hurry_new_protocol()
    deployment.send(VALUES[:11_000])
    flags = ["--k", 4, "-X", f"group.protocol={protocol}"]
    replicas = [deployment.start(*flags, port=free_port()) for _ in range(2)]
    wait_until_all_know([replica.wait_until_ready() for replica in replicas], 11_000)
    wait_for(lambda: sum(len(replica.partitions()) for replica in replicas) == 1)
    spare, owner = sorted(replicas, key=lambda replica: len(replica.partitions()))

    owner.stop()
    deployment.send(VALUES[11_000:])

    wait_until_all_know([spare], 12_000)
    assert broken_promises(deployment) == {}


def test_the_leader_of_an_empty_partition_is_fenced_and_repairs(deployment, tmp_path):
    token = tmp_path / "token"
    token.touch()
    deployment.command = rigged.command(rigged.freezing_before_a_generation, token)
    deployment.create(partitions=2)
    flags = ["--k", 2, "--half-life", "2000records"]
    replicas = [deployment.start(*flags, port=free_port()) for _ in range(2)]

    def one_partition_each():
        owners = {tuple(replica.partitions()): replica for replica in replicas}
        return owners if owners.keys() == {(0,), (1,)} else None

    owners = wait_for(one_partition_each)
    deployment.send(as_arrays(around([[0, 0], [50, 50]], 11_000)), partition=1)
    owners[1,].wait_for_records(11_000)
    owners[0,].process.send_signal(signal.SIGCONT)
    wait_for(lambda: "Going back to the last checkpoint" in owners[0,].log)
    wait_until_all_know(replicas, 11_000)
    leader = wait_for(one_partition_each)[0,]

    deployment.send(as_arrays(around([[0, 0], [-90, 200]], 20_000)), partition=1)

    wait_for(lambda: "born: [2]" in leader.log)
    wait_until_all_know(replicas, 31_000)
    assert broken_promises(deployment) == {}


def test_records_that_the_client_hands_over_again_count_once(deployment):
    deployment.command = rigged.command(rigged.with_redelivery)
    deployment.create(partitions=2)
    for sent in (6000, 12_000):
        for partition in (0, 1):
            deployment.send(VALUES[sent - 6000 + partition : sent : 2], partition)
        replica = deployment.start("--k", 4)
        wait_until_all_know([replica], sent)
        replica.stop()
        assert "handed over again" in replica.log
    assert broken_promises(deployment) == {}


def test_a_client_that_falls_back_to_the_start_does_not_read_it_all_again(deployment):
    deployment.command = rigged.command(rigged.falling_back_to_the_start, len(VALUES) + 100)
    deployment.create()
    deployment.send(VALUES)
    replica = deployment.start("--k", 4, "--start-at", "latest")
    wait_for(lambda: "Reading partitions [0]" in replica.log)
    for sent in (100, 200, 300):
        deployment.send(VALUES[:100])
        replica.wait_for_records(sent)
    replica.stop()

    assert [each["offset"] - len(VALUES) for each in deployment.outputs()] == list(range(300))
    assert 0 < sum(map(int, re.findall(r"Dropped (\d+)", replica.log))) < len(VALUES) / 2


def test_partitions_added_while_it_runs_or_is_stopped_are_read_from_their_start(deployment):
    deployment.create()
    deployment.send(VALUES[:11_000])
    flags = ["--k", 4, "-X", "topic.metadata.refresh.interval.ms=500"]
    replica = deployment.start(*flags).wait_for_records(11_000)
    deployment.grow_input(2)
    deployment.send(VALUES[11_000:11_500], partition=1)
    replica.wait_for_records(11_500).stop()
    deployment.grow_input(3)
    deployment.send(VALUES[11_500:], partition=2)

    deployment.start(*flags).wait_for_records(500)

    assert broken_promises(deployment) == {}


def test_replicas_join_and_leave_during_a_slow_restore(deployment):
    deployment.create(partitions=2)
    deployment.send(VALUES)
    deployment.create(deployment.state, cleanup_policy="compact")
    obstacle = Producer(deployment.config | {"transactional.id": deployment.input})
    obstacle.init_transactions(30)
    obstacle.begin_transaction()
    obstacle.produce(deployment.state, b"never committed", b"junk")
    obstacle.flush(30)
    first = deployment.start("--k", 4, *IMPATIENT)
    wait_for_members(deployment, 1)
    second, third = (deployment.start("--k", 4, *IMPATIENT, port=free_port()) for _ in range(2))
    wait_for_members(deployment, 3)

    third.stop()
    members = wait_for_members(deployment, 2)
    time.sleep(2.5)
    assert first.get("/readyz")[0] == second.get("/readyz")[0] == 503
    obstacle.abort_transaction(30)

    wait_until_all_know([first, second], len(VALUES))
    assert deployment.members() == members
    assert "Going back to the last checkpoint" not in first.log + second.log + third.log


def wait_for_members(deployment, count):
    return wait_for(lambda: len(members := deployment.members()) == count and members)


def test_a_long_review_costs_no_place_in_the_group_and_holds_up_no_stop(deployment, tmp_path):
    gate = tmp_path / "gate"
    gate.touch()
    deployment.command = rigged.command(rigged.with_held_reviews, gate)
    deployment.create()
    deployment.send(VALUES)
    replica = deployment.start("--k", 4, *IMPATIENT)
    wait_for(lambda: "The review is held" in replica.log)
    members = deployment.members()
    time.sleep(3)
    gate.unlink()
    replica.wait_for_records(len(VALUES))
    assert deployment.members() == members
    assert broken_promises(deployment) == {}

    gate.touch()
    reviews = replica.log.count("The review is held")
    deployment.send(VALUES)
    wait_for(lambda: replica.log.count("The review is held") > reviews)
    replica.stop()

    assert deployment.members() == set()
