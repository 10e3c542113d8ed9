"""Time and memory at ten times the records, partitions, keys, features or k."""

from functools import partial
from statistics import median

from benchmarks import data
from benchmarks.files import cluster_command
from benchmarks.processes import time_command
from benchmarks.topics import Backlog, Window
from tests.support.data import as_objects

RECORDS, DISTINCT_RECORDS = 300_000, 50_000
BASE = {"partitions": 2, "keys": 100, "features": 16, "k": 32}


def serve(bench, records, partitions, keys, features, k):
    """Seconds for the backlog, at the rate from launch, so that early reviews count."""
    values = as_objects(data.readings(min(records, DISTINCT_RECORDS), features, k, bench.seed))
    with Backlog(bench.brokers, partitions).fill(values, records, keys) as backlog:
        sample = backlog.drain(partial(backlog.service, k), Window())
    seconds = records / sample.pop("records/s from launch")
    return sample | {"value": seconds, "records/s once warm": sample["value"]}


def cluster(bench, records, features, k, **_):
    path = data.write(bench.folder, data.readings(records, features, k, bench.seed))
    return time_command(cluster_command(path, k), records)


def rows(bench):
    base = {"records": bench.size(RECORDS, least=10_000)} | BASE
    for command, measure, dimensions in (
        ("run", serve, base),
        ("cluster", cluster, ("records", "features", "k")),
    ):
        grown = {f"{command}, 10 times the {d}": base | {d: 10 * base[d]} for d in dimensions}
        if not any(map(bench.wants, grown)):
            continue
        measure(bench, **base)  # compiles the kernels
        sizes = ", ".join(f"{d} {base[d]:,}" for d in dimensions)
        yield (first := bench.alone(f"{command}: {sizes}", "s", partial(measure, bench, **base)))
        for work in filter(bench.wants, grown):
            row = bench.alone(work, "s", partial(measure, bench, **grown[work]))
            for figure, name in (("value", "times the time"), ("peak_mb", "times the memory")):
                for sample in row.ours:
                    sample[name] = sample[figure] / median(each[figure] for each in first.ours)
            yield row
