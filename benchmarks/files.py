"""`streammeans cluster` on a long CSV file beside pandas, each as a whole process."""

import os
from functools import partial
from itertools import islice

from benchmarks import data
from benchmarks.outputs import check_labels
from benchmarks.peers import commands
from benchmarks.processes import time_command
from tests.support.kafka import COMMAND

FEATURES, K, SIZE_BYTES = 16, 32, 10**9
SAMPLE_LINES, TAIL_BYTES = 300, 100_000


def cluster_command(path, k, *options):
    return [COMMAND, "cluster", path, "--k", k, *options]


def label_file(command, path, records):
    out = path.with_name("labelled.jsonl")
    sample = time_command(command, records, out)
    with out.open("rb") as file, path.open() as source:
        first = check_labels(islice(file, SAMPLE_LINES))
        for record, line in zip(first, islice(source, 1, None), strict=False):
            assert list(record["input"].values()) == list(map(float, line.split(","))), record
        file.seek(-TAIL_BYTES, os.SEEK_END)
        assert check_labels(file.readlines()[1:])[-1]["offset"] == records - 1, "rows are missing"
    out.unlink()
    return sample


def rows(bench):
    size_bytes = bench.size(SIZE_BYTES, least=10**6)
    work = f"cluster, CSV of {size_bytes / 1e6:,.0f} MB, {FEATURES} features, k={K}"
    if not bench.wants(work):
        return
    path = bench.folder / "long.csv"
    data.write_long_csv(path, 3 * 10**6, FEATURES, K, bench.seed + 1)
    time_command(cluster_command(path, K))  # compiles the kernels
    records = data.write_long_csv(path, size_bytes, FEATURES, K, bench.seed)
    ours = partial(label_file, cluster_command(path, K), path, records)
    theirs = partial(label_file, [*commands.python("pandas_chunks"), path, K], path, records)
    yield bench.duel(work, "s", ours, "pandas with MiniBatchKMeans", theirs, 2)
    path.unlink()
