"""The service on each message format, beside the loop that only copies."""

import json

from benchmarks.service import COPY_LOOP, SAMPLE, K, compare, narrow_rows
from tests.support.data import as_arrays, as_objects

RECORDS = 1_000_000


def shapes(rows):
    objects, arrays = as_objects(rows), as_arrays(rows)
    return {
        "JSON objects": objects,
        "JSON objects, 1 in 100 bad": [v if n % 100 else v[:90] for n, v in enumerate(objects)],
        "JSON arrays": arrays,
        "JSON objects at full precision": as_objects(rows / 7),
        "Telegraf JSON": [b'{"fields":%s,"name":"pump","tags":{}}' % value for value in objects],
        "CSV": [value[1:-1] for value in arrays],
        "float32": [row.tobytes() for row in rows.astype("<f4")],
        "Influx": [b"pump " + v[1:-1].replace(b'"', b"").replace(b":", b"=") for v in objects],
    }


def check_labelled(backlog, is_copy, output):
    """Inputs change form here, and some are rejected, so only the labels are looked at."""
    messages = backlog.sample(output, 0, SAMPLE)
    assert is_copy or len({json.loads(message.value())["cluster"] for message in messages}) > 1


def rows(bench):
    records, peers = bench.size(RECORDS, least=20_000), [COPY_LOOP._replace(target=None)]
    for shape, values in shapes(narrow_rows(bench, records)).items():
        if bench.wants(shape):
            work = f"{shape}, {sum(map(len, values)) / len(values):.0f} bytes"
            yield from compare(bench, work, values, records, K, peers, check_labelled)
