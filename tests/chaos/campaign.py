"""Faults drawn from a seed, made on a working service, and then judged."""

import time
from collections import Counter
from dataclasses import dataclass
from random import Random

from tests.chaos import checker, evidence
from tests.chaos.faults import Faults
from tests.chaos.feeder import Feeder
from tests.chaos.fleet import Fleet

FIRST_PARTITIONS, FIRST_REPLICAS = 3, 2
MIN_REPLICAS, MAX_REPLICAS = 1, 4
# The stream is paced to last this long for each fault, which is about what a fault takes.
FAULT_S = 2.2
REGIMES, MIN_REGIME_RECORDS = 30, 10_000


@dataclass
class Outcome:
    made: Counter  # faults, by kind
    hit_open: Counter  # those of them that hit an open transaction
    records: int
    events: Counter
    broken: dict  # see checker.judge


def draw(mix, random):
    """The faults of `mix` in a random order that keeps the number of replicas within bounds."""
    left, plan, replicas = list(Counter(mix).elements()), [], FIRST_REPLICAS
    change = Counter(scale_up=1, scale_down=-1)
    while left:
        kind = random.choice(
            [k for k in left if MIN_REPLICAS <= replicas + change[k] <= MAX_REPLICAS]
        )
        left.remove(kind)
        plan.append(kind)
        replicas += change[kind]
    return plan


def run(deployment, protocol, mix, records, seed, cluster=None):
    """Make as many faults of each kind as `mix` says, over at least `records` records."""
    random, made, hit_open = Random(seed), Counter(), Counter()
    plan, started = draw(mix, random), time.monotonic()
    deployment.create(partitions=FIRST_PARTITIONS)
    # With an output partition each, an open transaction shows whose it is.
    deployment.create(deployment.output, FIRST_PARTITIONS + plan.count("added_partition"))
    regime_records = max(records // REGIMES, MIN_REGIME_RECORDS)
    fleet = Fleet(deployment, protocol, half_life_records=2 * regime_records)
    for _ in range(FIRST_REPLICAS):
        fleet.add()

    feeder = Feeder(deployment, seed, FIRST_PARTITIONS, records, regime_records)
    with feeder.flowing(FAULT_S * len(plan)):
        faults = Faults(deployment, fleet, feeder, cluster)
        for number, kind in enumerate(plan, 1):
            # Its own generator, so that timing cannot shift the choices of later faults.
            choices = Random(random.random())
            workers = fleet.wait_for_workers()
            victim = workers[int(choices.random() * len(workers))]
            elapsed_s = time.monotonic() - started
            print(f"{number:4} at {elapsed_s:5.1f} s, {feeder.sent:9,} records: {kind}", flush=True)
            hit_open[kind] += getattr(faults, kind)(victim, choices)
            made[kind] += 1
        fleet.wait_for_workers()
    if cluster:
        faults.mend_brokers()
    feeder.finish()
    fleet.wait_until_drained()
    for replica in fleet.replicas:
        replica.stop()

    found = evidence.gather(deployment.brokers, deployment.input, deployment.group)
    read = sum(partition.end for partition in found.partitions.values())
    assert read == feeder.sent, f"{feeder.sent} records were sent, and the input holds {read}"
    events = Counter(event["event"] for event in found.events)
    return Outcome(made, hit_open, read, events, checker.judge(found))
