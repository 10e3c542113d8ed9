"""How long a user waits: for a record's label, for the first output, and for --help."""

import time
from functools import partial

import numpy as np

from benchmarks.processes import running, time_command
from benchmarks.service import K, narrow_rows
from benchmarks.topics import STALL_S, Backlog
from tests.support.data import as_objects
from tests.support.kafka import COMMAND

RATE, RECORDS, WARM_SHARE = 10_000, 100_000, 0.2
OPENING = 20_000


def latency(bench, values):
    """From when a record was due to be sent, so that a late sender hides nothing."""
    count, delays_ms = bench.size(RECORDS, least=RATE), []
    with (
        Backlog(bench.brokers).fill(values, OPENING) as backlog,
        backlog.new_output() as output,
        running(backlog.service(K, output)) as (process, gauge),
        backlog.reader(output, backlog.wait_past(OPENING, output, process)) as reader,
    ):
        start_s, sent, cpu_s = time.time(), 0, gauge.cpu_s()
        while len(delays_ms) < count:
            assert time.time() < start_s + count / RATE + STALL_S, "outputs are missing"
            while sent < min(count, (time.time() - start_s) * RATE):
                due_ms = round(1000 * (start_s + sent / RATE))
                value = values[sent % len(values)]
                backlog.producer.produce(backlog.input, value, b"device-0000", timestamp=due_ms)
                sent += 1
            backlog.producer.poll(0)
            messages = reader.consume(10_000, 0.002)
            now_ms = 1000 * time.time()
            delays_ms += [now_ms - message.timestamp()[1] for message in messages]
        usage = {"cpu_s": (gauge.cpu_s() - cpu_s) / count, "peak_mb": gauge.peak_mb}
    p50, p99, worst = np.percentile(delays_ms[int(WARM_SHARE * count) :], [50, 99, 100]).tolist()
    return usage | {"value": p99, "p50": p50, "worst": worst}


def first_output(bench, values, starts):
    """Of the last of several starts in one group, each with records waiting."""
    with Backlog(bench.brokers) as backlog, backlog.new_output() as output:
        for _ in range(starts):
            before = backlog.fill(values, OPENING).committed(output)
            started = time.perf_counter()
            with running(backlog.service(K, output)) as (process, gauge):
                backlog.wait_past(before, output, process)
                sample = {"value": time.perf_counter() - started, "peak_mb": gauge.peak_mb}
                process.terminate()
                assert process.wait(STALL_S) == 0
    return sample


def rows(bench):
    values = as_objects(narrow_rows(bench, RECORDS))
    start = partial(first_output, bench, values)
    on_kafka = [
        (f"Latency at {RATE:,} records/s, p99", "ms", partial(latency, bench, values), 250),
        ("First output, new group", "s", partial(start, 1), 3),
        ("First output, stored model", "s", partial(start, 2), 3),
    ]
    if wanted := [case for case in on_kafka if bench.wants(case[0])]:
        start(2)  # compiles the kernels
        yield from (bench.alone(*case) for case in wanted)
    if bench.wants("--help"):
        yield bench.alone("--help", "s", partial(time_command, [COMMAND, "--help"]), 0.4)
