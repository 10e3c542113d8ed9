"""How replicas agree, hand over, restore, and use memory and CPU. Run by `make bench-replicas`."""

import argparse
import re
import signal
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from threading import Event, Thread

import numpy as np
from confluent_kafka import IsolationLevel

from tests.support.broker import FAST_JVM, Cluster, free_port
from tests.support.data import around, as_arrays, blobs, cost_of
from tests.support.kafka import Deployment, wait_for

FEATURES, K = 16, 32
BACKLOG_RECORDS = 20_000_000
PATIENCE_S = 600
# The tests' broker hurries these; here they would flatter the service.
KAFKA_DEFAULTS = {
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 10_000,
    "log.cleaner.backoff.ms": 15_000,
}


@contextmanager
def deployed(cluster, partitions):
    with tempfile.TemporaryDirectory() as folder:
        deployment = Deployment(cluster.address, Path(folder), log_level=2)
        try:
            deployment.create(partitions=partitions)
            yield deployment
        finally:
            deployment.kill_replicas()


def start(deployment, count, *flags):
    """Replicas with default settings, once the partitions are spread over them."""
    replicas = [deployment.start_with_defaults(*flags, port=free_port()) for _ in range(count)]
    wait_until_spread(deployment, replicas)
    return replicas


def wait_until_spread(deployment, replicas):
    partitions = len(deployment.partitions(deployment.input))

    def is_spread():
        sizes = [len(replica.wait_until_ready().partitions()) for replica in replicas]
        return sum(sizes) == partitions and max(sizes) - min(sizes) <= 1

    wait_for(is_spread, PATIENCE_S)


def wait_until_all_know(replicas, records):
    wait_for(lambda: all(r.metric("model_records") >= records for r in replicas), PATIENCE_S, 0.2)


def process_metric(replica, name):
    return float(
        re.search(rf"^process_{name}\S* (.*)$", replica.get("/metrics")[1], re.MULTILINE)[1]
    )


@contextmanager
def repeating(action, interval_s):
    done = Event()

    def run():
        due = time.monotonic()
        while not done.wait(max(0, (due := due + interval_s) - time.monotonic())):
            action()

    thread = Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def live_input(deployment, values, records_per_s):
    """Spread evenly over the partitions."""
    places = zip(cycle(values), cycle(deployment.partitions(deployment.input)))

    def send():
        for value, partition in islice(places, records_per_s // 20):
            deployment.producer.produce(deployment.input, value, partition=partition)
        deployment.producer.poll(0)

    with repeating(send, 1 / 20):
        yield
    deployment.producer.flush(60)


@contextmanager
def memory_samples(replica):
    """Resident megabytes, five times a second."""
    samples = []
    with repeating(
        lambda: samples.append(process_metric(replica, "resident_memory_bytes") / 1e6), 0.2
    ):
        yield samples


def agreement(cluster):
    """Three replicas against one, on partitions that share no cluster."""
    size, step, probes = 150_000, 2000, 5000
    centres = np.random.default_rng(0).normal(0, 1.5, (3, 12, 8))  # they overlap, and outnumber k
    streams = [around(own, size, seed) for seed, own in enumerate(centres)]
    rows, values = np.vstack(streams), [as_arrays(stream.round(3)) for stream in streams]
    probe = as_arrays(around(np.vstack(centres), probes, seed=3).round(3))
    costs = {}
    for count in (1, 3):
        with deployed(cluster, partitions=3) as deployment:
            replicas = start(deployment, count, "--k", 24, "--scale", "none")
            for first in range(0, size, step):
                for partition in range(3):
                    deployment.send(values[partition][first : first + step], partition)
            wait_until_all_know(replicas, 3 * size)
            model = deployment.model()
            final = cost_of(rows, np.array([each["centroid"] for each in model["clusters"]]))
            costs[count] = np.array([final, replicas[0].metric("running_cost")]) / len(rows)
            print(f"  {count}: final cost {costs[count][0]:.4f}, running {costs[count][1]:.4f}")
            if count == 3:
                probe_replicas(deployment, replicas, probe, first_offset=size)
    final, running = costs[3] / costs[1] - 1
    print(f"  three against one: final cost {final:+.2%}, running cost {running:+.2%}")


def probe_replicas(deployment, replicas, probe, first_offset):
    """Each labels the same records. Probes are learned too, so a repair can fall between them."""
    for first in range(0, len(probe), 500):
        for partition in range(len(replicas)):
            deployment.send(probe[first : first + 500], partition)
        wait_until_all_know(replicas, len(replicas) * (first_offset + first + 500))
    ids, generations = defaultdict(set), set()
    for output in deployment.outputs():
        if output["offset"] >= first_offset:
            ids[output["offset"]].add(output["cluster"])
            generations.add(output["generation"])
    share = statistics.mean(len(given) == 1 for given in ids.values())
    print(f"  same id for {share:.2%} of {len(ids):,} probes, in generations {sorted(generations)}")


def handover(cluster):
    """From the signal to the leader until its partition has new committed output."""
    values, pauses = as_arrays(blobs(100_000, K, FEATURES)[0]), defaultdict(list)
    with deployed(cluster, partitions=2) as deployment:
        replicas = start(deployment, 2, "--k", K)
        with live_input(deployment, values, records_per_s=5000):
            wait_until_all_know(replicas, 20_000)
            for number in (signal.SIGTERM, signal.SIGKILL) * 3:
                heir, leader = sorted(replicas, key=lambda replica: 0 in replica.partitions())
                pauses[number.name].append(pause_s(deployment, leader, heir, number))
                replicas = [heir, deployment.start_with_defaults("--k", K, port=free_port())]
                wait_until_spread(deployment, replicas)
    for name, seconds in pauses.items():
        print(f"  {name}: output resumed after {', '.join(f'{each:.1f}' for each in seconds)} s")


def pause_s(deployment, leader, heir, number):
    def stable_end():
        return deployment.end_offsets(deployment.output, IsolationLevel.READ_COMMITTED)[0]

    wait_for(deployment.has_open_transaction, interval_s=0)  # the worst moment
    signalled = time.monotonic()
    leader.process.send_signal(number)
    wait_for(lambda: 0 in heir.partitions())
    inherited = stable_end()
    wait_for(lambda: stable_end() > inherited, interval_s=0.02)
    return time.monotonic() - signalled


def restore_time_s(deployment, *flags):
    """Start a replica, and time it from its first line of log until it is ready."""
    replica = deployment.start_with_defaults(*flags)
    wait_for(lambda: replica.log, interval_s=0.01)
    started = time.monotonic()
    return replica.wait_until_ready(), time.monotonic() - started


def wide(cluster):
    """k=256 by 1,536 features, with the broker's default message limit."""
    k, width, size = 256, 1536, 8000
    flags = ["--k", k, "--half-life", "4000records"]  # or old and new clusters would tie
    centres = np.random.default_rng(0).normal(0, 1, (k + 96, width))
    with deployed(cluster, partitions=1) as deployment:
        deployment.send(as_arrays(around(centres[:k], size).round(2)))
        # Some clusters go and others come, which calls for a repair.
        deployment.send(as_arrays(around(centres[96:], size, seed=1).round(2)))
        started, [replica] = time.monotonic(), start(deployment, 1, *flags)
        members = deployment.members()
        with memory_samples(replica) as megabytes:
            wait_until_all_know([replica], 2 * size)
        print(
            f"  {2 * size:,} records in {time.monotonic() - started:.0f} s, "
            f"{replica.metric('generation'):.0f} generations, peak {max(megabytes):.0f} MB; "
            f"kept its place in the group: {deployment.members() == members}"
        )
        print("  " + "\n  ".join(re.findall(r"After \d+ records, clusters \w+", replica.log)))
        replica.stop()
        before = deployment.model()
        replica, seconds = restore_time_s(deployment, *flags)
        counted = sum(each["count"] for each in before["clusters"] + before["retired"])
        print(
            f"  restored {len(before['clusters'])} clusters and "
            f"{replica.metric('model_records'):,.0f} of {counted:,} counts in {seconds:.1f} s"
        )


def age(cluster):
    """Restore time as the checkpoints pile up. A model of 260 kB writes them fast."""
    k, width = 128, 128
    values = as_arrays(blobs(20_000, k, width)[0])
    with deployed(cluster, partitions=1) as deployment:
        [replica], commits = start(deployment, 1, "--k", k), 0
        deployment.send(values)
        wait_until_all_know([replica], len(values))
        for seconds in (2, 25, 45):
            with live_input(deployment, values, records_per_s=100):
                time.sleep(seconds)
            commits += replica.metric("commit_duration_seconds_count")
            replica.stop()
            kept = sum(len(record.value()) for record in deployment.read(deployment.state))
            replica, restore_s = restore_time_s(deployment, "--k", k)
            print(
                f"  after {commits:4.0f} commits: {kept / 1e6:3.0f} MB kept, "
                f"restored in {restore_s:.1f} s"
            )


def memory(cluster):
    """A backlog of 20 million records, during which the output's broker hangs for 30 s."""
    partitions, rounds = 8, BACKLOG_RECORDS // 200_000
    values = as_arrays(blobs(200_000, K, FEATURES)[0].round(1))
    with deployed(cluster, partitions) as deployment:
        start(deployment, 1, "--k", K)[0].stop()  # so that all other topics are on the first broker
        deployment.delete(deployment.output)
        output_broker = cluster.add_broker()
        wait_for(lambda: len(deployment.admin.list_topics(timeout=10).brokers) == 2)
        deployment.create_on(deployment.output, [[2]] * partitions)
        for round_ in range(rounds):
            deployment.send(values, round_ % partitions)
        [replica] = start(deployment, 1, "--k", K)
        for fifth in range(1, 6):
            with memory_samples(replica) as megabytes:
                wait_until_all_know([replica], fifth * rounds * len(values) // 5)
            print(
                f"  fifth {fifth} of {rounds * len(values):,} records: peak {max(megabytes):.0f} MB"
            )
            if fifth == 3:
                with output_broker.frozen(), memory_samples(replica) as megabytes:
                    time.sleep(30)
                print(f"  with the output's broker frozen: peak {max(megabytes):.0f} MB")


def scaling(cluster):
    """One working replica at 20,000 records a second, and then on a backlog."""
    values, window_s, backlog = as_arrays(blobs(192_000, K, FEATURES)[0]), 8, 5
    for partitions in (1, 8, 64):
        with deployed(cluster, partitions) as deployment:
            # Its one large segment is never compacted, so all that is written can be counted.
            deployment.create(deployment.state, cleanup_policy="compact")
            [replica] = start(deployment, 1, "--k", K)

            def totals(replica=replica):
                cpu_s = process_metric(replica, "cpu_seconds_total")
                counts = map(replica.metric, ["records_total", "commit_duration_seconds_count"])
                return np.array([time.time(), cpu_s, *counts])

            spread(deployment, values)
            wait_until_all_know([replica], len(values))
            with live_input(deployment, values, records_per_s=20_000):
                time.sleep(1)
                first = totals()
                time.sleep(window_s)
                last = totals()
            seconds, cpu_s, records, commits = last - first
            state_bytes = sum(
                len(record.value())
                for record in deployment.read(deployment.state)
                if first[0] <= record.timestamp()[1] / 1000 < last[0]
            )
            replica.stop()
            for _ in range(backlog):
                spread(deployment, values)
            replica, restore_s = restore_time_s(deployment, "--k", K)
            first = totals(replica)
            wait_until_all_know([replica], sum(deployment.end_offsets(deployment.input).values()))
            backlog_s, _, backlog_records, _ = totals(replica) - first
            print(
                f"  {partitions:2} partitions: {records / seconds:6,.0f} records/s, "
                f"{commits / seconds:4.1f} commits/s, "
                f"state {state_bytes / seconds / 1e3:5,.0f} kB/s, "
                f"CPU {cpu_s / seconds:4.0%}; restore {restore_s:.1f} s; "
                f"backlog {backlog_records / backlog_s:,.0f} records/s"
            )


def spread(deployment, values):
    partitions = deployment.partitions(deployment.input)
    for partition in partitions:
        deployment.send(values[partition :: len(partitions)], partition)


PARTS = {part.__name__: part for part in (agreement, handover, wide, age, memory, scaling)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)} (default: all)")
    names = parser.parse_args().parts or PARTS
    if unknown := {*names} - PARTS.keys():
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    for name in names:
        print(f"{name}: {PARTS[name].__doc__}", flush=True)
        started = time.monotonic()
        with Cluster([free_port()], KAFKA_DEFAULTS, FAST_JVM) as cluster:
            PARTS[name](cluster)
        print(f"  (took {time.monotonic() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
