"""Faults at moments drawn from a seed, judged by what a read_committed consumer sees."""

import json
import random
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from threading import Event, Thread

import numpy as np
import pytest

from processor.model.recipe import Recipe
from processor.state import model_file
from tests.support.broker import free_port
from tests.support.data import as_arrays, blobs, run_pipeline, same_grouping
from tests.support.kafka import wait_for

KILLS, BURST = 12, 25_000


@contextmanager
def trickle(deployment, values, partitions=1):
    """Keep input arriving, so that every fault lands on a busy service. Yields what was sent."""
    sent, done = [], Event()

    def send():
        for round_, start in enumerate(range(0, len(values), 50)):
            if done.wait(0.01):
                return
            deployment.send(values[start : start + 50], round_ % partitions)
            sent.extend(values[start : start + 50])

    thread = Thread(target=send)
    thread.start()
    try:
        yield sent
    finally:
        done.set()
        thread.join()


def assert_each_input_once_and_counted(deployment):
    outputs, model = deployment.outputs(), deployment.model()
    offsets = defaultdict(list)
    for output in outputs:
        offsets[output["partition"]].append(output["offset"])
    for letter in deployment.read(deployment.dead_letters):
        notes = dict(letter.headers())
        partition_offsets = offsets[int(notes["streammeans.partition"])]
        assert partition_offsets == sorted(partition_offsets)
        partition_offsets.append(int(notes["streammeans.offset"]))
        partition_offsets.sort()
    for partition, end in deployment.end_offsets(deployment.input).items():
        assert offsets[partition] == list(range(end))
    stored = {entry["id"]: entry["count"] for entry in model["clusters"] + model["retired"]}
    assert +Counter(stored) == Counter(output["cluster"] for output in outputs)
    return outputs, model


def wait_until_drained(replicas, labelled):
    wait_for(lambda: all(replica.metric("model_records") == labelled for replica in replicas))


def test_sigkills_lose_and_repeat_nothing_and_end_where_an_uninterrupted_run_does(deployment):
    # The clusters move and the model forgets, so kills also land around repairs.
    values = as_arrays(
        (blobs(KILLS * BURST, k=6)[0] + np.linspace(0, 300, KILLS * BURST)[:, None]).round(3)
    )
    flags = ["--k", 8, "--half-life", "50000records"]
    values[500::1000] = [b"junk"] * len(values[500::1000])
    deployment.create()
    moments, interrupted = random.Random(0), 0

    for kill in range(KILLS):
        burst = values[kill * BURST : (kill + 1) * BURST]
        # Some die while they start or restore, and the others as a burst comes in.
        if kill % 4 == 0:
            deployment.send(burst)
            replica = deployment.start(*flags)
            time.sleep(moments.uniform(0.5, 2))
        else:
            replica = deployment.start(*flags).wait_until_ready()
            deployment.send(burst)
            deadline = time.monotonic() + 1
            while time.monotonic() < deadline and not deployment.has_open_transaction():
                time.sleep(0.002)
        replica.kill()
        interrupted += deployment.has_open_transaction()
    last = deployment.start(*flags)
    wait_until_drained([last], len(values) - values.count(b"junk"))
    last.stop()

    outputs, model = assert_each_input_once_and_counted(deployment)
    uninterrupted, snapshot = run_pipeline(values, Recipe(k=8, half_life="50000records"))
    assert model["generation"] > 5
    assert outputs == uninterrupted
    assert model == json.loads(model_file.dumps(snapshot))
    assert interrupted, "no kill fell inside a transaction"
    print(f"{interrupted} of {KILLS} kills fell inside a transaction")


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_replicas_that_come_and_go_share_one_model(deployment, protocol):
    rows, truth = blobs(300_000)
    values = as_arrays(rows)
    deployment.create(partitions=4)
    deployment.hurry_new_protocol()
    deployment.send(values[:6000], partition=3)
    flags = ["--k", 4, "-X", f"group.protocol={protocol}"]

    with trickle(deployment, values[6000:], partitions=4) as sent:
        first = deployment.start(*flags).wait_for_records(1)
        second = deployment.start(*flags, port=free_port()).wait_for_records(1000)
        first.stop()
        third = deployment.start(*flags, port=free_port()).wait_for_records(1000)
    wait_until_drained([second, third], 6000 + len(sent))

    outputs, _ = assert_each_input_once_and_counted(deployment)
    source = dict(zip(map(tuple, rows.tolist()), truth, strict=True))
    assert same_grouping([o["cluster"] for o in outputs], [source[*o["input"]] for o in outputs])
