"""`streammeans run` beside a loop that only copies, on a real broker. Run by `make bench`."""

import argparse
import os
import re
import signal
import statistics
import subprocess
import sys
import time
import uuid

from confluent_kafka import IsolationLevel, TopicPartition
from confluent_kafka.admin import OffsetSpec

from tests.support.broker import real_broker
from tests.support.data import as_arrays, as_objects, blobs
from tests.support.kafka import COMMAND, Deployment

FEATURES, K = 16, 32
DISTINCT_RECORDS = 200_000
TIMEOUT_S = 60


def committed(deployment, topic):
    asked = {TopicPartition(topic, 0): OffsetSpec.latest()}
    level = IsolationLevel.READ_COMMITTED
    [answer] = deployment.admin.list_offsets(asked, isolation_level=level).values()
    return answer.result().offset


def measure(deployment, command_for, records):
    """Records a second from a tenth of `records` until all are out, and CPU of the whole run."""
    output = f"out-{uuid.uuid4().hex[:8]}"
    deployment.create(output)
    process = subprocess.Popen(command_for(output), stderr=subprocess.DEVNULL)
    try:
        deadline, start, done = time.monotonic() + TIMEOUT_S, None, 0
        while done < records:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{process.args} stalled at {done} records")
            time.sleep(0.02)
            done, now = committed(deployment, output), time.monotonic()
            if start is None and done >= records / 10:
                start = done, now
    finally:
        os.kill(process.pid, signal.SIGKILL)  # unlike process.kill(), this leaves it to wait4
        usage = os.wait4(process.pid, 0)[2]
    deployment.delete(output)
    cpu_us = (usage.ru_utime + usage.ru_stime) / records * 1e6
    return (done - start[0]) / (now - start[1]), cpu_us


def compare(deployment, records, runs):
    service = [COMMAND, "run", *deployment.flags, "--k", str(K)]
    # Drift is watched in full only once the baseline is complete.
    service += ["--baseline", "5000records"]
    service += ["--http-host", "127.0.0.1", "--http-port", "0"]
    copy = [sys.executable, "-m", "benchmarks.copy_loop", deployment.brokers, deployment.input]
    contenders = {
        "copy loop": lambda output: [*copy, output],
        "streammeans": lambda output: [*service, "--group", output, "--output-topic", output],
    }
    results = {name: [] for name in contenders}
    for _ in range(1 + runs):
        for name, command_for in contenders.items():
            results[name].append(measure(deployment, command_for, records))

    medians = {}
    for name, (_, *measured) in results.items():  # the first round warms the broker's JIT
        rates, cpu_us = zip(*measured, strict=True)
        medians[name] = statistics.median(rates)
        print(
            f"  {name:12} {medians[name]:9,.0f} records/s "
            f"({min(rates):,.0f} to {max(rates):,.0f}), "
            f"{statistics.median(cpu_us):.2f} µs of CPU a record"
        )
    print(f"  ratio {medians['streammeans'] / medians['copy loop']:.0%}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=3_000_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="", help="a pattern for the names of the shapes to run")
    arguments = parser.parse_args()
    rows = blobs(DISTINCT_RECORDS, k=K, d=FEATURES)[0]
    objects = as_objects(rows)
    shapes = {
        "JSON objects": objects,
        "JSON objects, 1 in 100 bad": [v if n % 100 else v[:90] for n, v in enumerate(objects)],
        "JSON arrays": as_arrays(rows),
        "JSON objects at full precision": as_objects(rows / 7),
        "Telegraf JSON": [b'{"fields":%s,"name":"pump","tags":{}}' % value for value in objects],
        "CSV": [value[1:-1] for value in as_arrays(rows)],
        "float32": [row.tobytes() for row in rows.astype("<f4")],
        "Influx": [b"pump " + v[1:-1].replace(b'"', b"").replace(b":", b"=") for v in objects],
    }
    shapes = {name: values for name, values in shapes.items() if re.search(arguments.only, name)}
    repeats = max(1, arguments.records // DISTINCT_RECORDS)
    with real_broker() as brokers:
        for shape, values in shapes.items():
            deployment = Deployment(brokers, folder=None)
            deployment.create()
            for _ in range(repeats):
                deployment.send(values, key=b"device-0001")
            print(f"{shape}, {statistics.mean(map(len, values)):.0f} bytes:")
            compare(deployment, int(0.98 * repeats * DISTINCT_RECORDS), arguments.runs)
            deployment.delete(deployment.input)


if __name__ == "__main__":
    main()
