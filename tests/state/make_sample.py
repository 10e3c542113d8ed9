"""Store a sample of the present formats, from a real service: python -m tests.state.make_sample

Run it once for each new format number. A released format's sample never changes.
"""

import gzip
import json
import tempfile
from pathlib import Path

import msgspec

from processor.state import checkpoint
from tests.support.broker import real_broker
from tests.support.data import around
from tests.support.kafka import Deployment, streammeans, wait_for

LAST_RECORDS = 50


def readings(centres, count, seed):
    rows = around(centres, count, seed).round(2).tolist()
    return [
        b'{"temp":%r,"inlet":{"bar":%r},"mode":"%b"}'
        % (temp, bar, b"fast" if temp > 20 else b"slow")
        for temp, bar in rows
    ]


def store(deployment, folder):
    """Every kind of value, and then what the service made of a few more records."""
    deployment.create()
    flags = ["--k", 2, "--baseline", "400records", "--start-at", "latest"]
    replica = deployment.start(*flags).wait_until_ready()
    deployment.send(readings([[0, 0], [40, 40]], 700, seed=0), key=b"pump-1")
    replica.wait_for_records(700)
    for words in (["pin"], ["name", "0=idle"], ["rollback", 1]):
        streammeans("model", *words, *deployment.flags).check_returncode()
    deployment.send(readings([[0, 0], [40, 40]], 600, seed=1), key=b"pump-1")
    deployment.send(readings([[0, 8], [40, 48]], 2000, seed=2), key=b"pump-1")
    wait_for(lambda: replica.wait_for_records(3300).metric("events_total", event="drift_started"))

    compacted = {m.key(): m.value() for m in deployment.read(deployment.state)}
    records = msgspec.msgpack.encode(list(compacted.items()))
    (folder / "state.msgpack.gz").write_bytes(gzip.compress(records, mtime=0))
    (folder / "model.json").write_text(streammeans("model", "export", *deployment.flags).stdout)
    deployment.send(readings([[0, 8], [40, 48]], LAST_RECORDS, seed=3), key=b"pump-1")
    replica.wait_for_records(3300 + LAST_RECORDS)
    lines = map(json.dumps, deployment.outputs()[-LAST_RECORDS:])
    (folder / "next-outputs.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    target = Path(__file__).with_name(f"format-{checkpoint.FORMAT}")
    target.mkdir(exist_ok=True)
    with (
        real_broker() as brokers,
        tempfile.TemporaryDirectory() as logs,
        Deployment(brokers, Path(logs)) as made,
    ):
        store(made, target)
