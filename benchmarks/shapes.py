"""The same readings as messages of every format."""

import json
from base64 import b64encode
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks import data
from tests.support.registry import avro_record, proto_class
from tests.support.shapes import START_S, decimal, dumps

DEVICES, IN_A_BATCH = 300, 20
DECIMAL = {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal"}
VECTOR = {"type": "array", "items": "float"}


class Shape(NamedTuple):
    write: Callable  # of rows and a registry's Writer, giving messages
    per_message: int = 1
    options: tuple = ()
    is_registered: bool = False


def each(write, **others):
    """From a function of a record's number, its sender, and its readings by name."""

    def write_all(rows, _):
        return [write(*record) for record in records(rows)]

    return Shape(write_all, **others)


def records(rows):
    names = data.names(rows.shape[1])
    for n, row in enumerate(rows.tolist()):
        yield n, f"pump-{n % DEVICES}", dict(zip(names, row, strict=True))


def whole(n, device, readings):
    return {"device": device, "ts": 1000 * START_S + n, **readings}


def flat(*record):
    return dumps(whole(*record))


def untidy(n, device, readings):
    """As Python writes it: with escapes, and NaN for a gap."""
    gap = {"x0": np.nan} if n % 10 == 0 else {}
    return json.dumps(whole(n, device, readings | gap) | {"unit": "°C"}).encode()


def with_categories(n, device, readings):
    is_high = readings["x0"] > 50
    return flat(n, device, readings | {"mode": ["idle", "run"][is_high], "open": not is_high})


def telegraf(n, device, readings):
    tags = {"host": device}
    return dumps({"fields": readings, "name": "pump", "tags": tags, "timestamp": START_S + n})


def influx(n, device, readings, more=""):
    fields = ",".join(f"{name}={value}" for name, value in readings.items())
    return f"pump,host={device} {fields}{more} {START_S * 10**9 + n}\n".encode()


def csv(n, device, readings):
    return ",".join(["2026-01-01T00:00:00", device, *map(str, readings.values())]).encode()


def struct_of(readings, **kinds):
    fields = [{"type": "double", "optional": True, "field": name} for name in readings]
    return {"type": "struct", "fields": [f | kinds.get(f["field"], {}) for f in fields]}


def connect(_n, _device, readings):
    return dumps({"schema": struct_of(readings), "payload": readings})


def debezium(n, _device, readings):
    """One column is a decimal."""
    row = struct_of(readings, x0=DECIMAL | {"parameters": {"scale": "3"}})
    schema = {"type": "struct", "fields": [row | {"field": side} for side in ("before", "after")]}
    after, source = readings | {"x0": decimal(readings["x0"], 3)}, {"table": "pumps", "pos": n}
    change = {"before": None, "after": after, "source": source, "op": "c", "ts_ms": 1000 * START_S}
    return dumps({"schema": schema, "payload": change})


def cloud_event(n, device, **body):
    return dumps({"specversion": "1.0", "type": "reading", "source": device, "id": str(n), **body})


def in_batches(write, join):
    def write_all(rows, _):
        texts = [write(*record) for record in records(rows)]
        return [join(texts[at : at + IN_A_BATCH]) for at in range(0, len(texts), IN_A_BATCH)]

    return Shape(write_all, IN_A_BATCH)


def registered(serializer_for):
    def write_all(rows, writer):
        serialize = serializer_for(writer, data.names(rows.shape[1]))
        return [serialize(whole(*record)) for record in records(rows)]

    return Shape(write_all, is_registered=True)


def avro(writer, names):
    time = {"type": "long", "logicalType": "timestamp-millis"}
    readings = dict.fromkeys(names, ["null", "double"])  # noqa: RUF024
    return writer.avro(avro_record(device="string", ts=time, **readings))


def protobuf(writer, **fields):
    declared = " ".join(
        f'field {{ name: "{name}" number: {number} {kind} }}'
        for number, (name, kind) in enumerate(fields.items(), start=1)
    )
    file = f'name: "r.proto" syntax: "proto3" message_type {{ name: "Reading" {declared} }}'
    return writer.protobuf(proto_class("Reading", file))


def protobuf_readings(writer, names):
    readings = dict.fromkeys(names, "type: TYPE_DOUBLE")
    return protobuf(writer, device="type: TYPE_STRING", ts="type: TYPE_INT64", **readings)


def documents(serializer_for):
    def write_all(rows, writer):
        serialize = serializer_for(writer)
        return [serialize({"embedding": row}) for row in rows.tolist()]

    return Shape(write_all, is_registered=True)


PACKED = Shape(lambda rows, _: [row.tobytes() for row in rows.astype("<f4")])
READINGS = {
    "JSON": each(flat),
    "JSON, 1 in 100 bad": each(lambda n, *rest: flat(n, *rest)[: None if n % 100 else 40]),
    "JSON at full precision": Shape(lambda rows, _: each(flat).write(rows / 7, None)),
    "JSON with escapes and NaN": each(untidy),
    "JSON with categories": each(with_categories),
    "JSON, one field carried": each(flat, options=("--carry", "device")),
    "JSON, labels in headers": each(flat, options=("--labels-in", "headers")),
    "JSON Lines in a message": in_batches(flat, b"\n".join),
    "JSON list of records": in_batches(flat, lambda texts: b"[%b]" % b",".join(texts)),
    "Telegraf JSON": each(telegraf),
    "Connect": each(connect),
    "Connect, Debezium": each(debezium),
    "CloudEvents": each(lambda n, device, readings: cloud_event(n, device, data=readings)),
    "CloudEvents in base64": each(
        lambda n, device, r: cloud_event(n, device, data_base64=b64encode(dumps(r)).decode())
    ),
    "Influx": each(influx),
    "Influx with text": each(lambda *record: influx(*record, ',ok=true,note="seal dry"')),
    "Influx lines in a message": in_batches(influx, b"".join),
    "CSV": each(lambda _n, _device, readings: ",".join(map(str, readings.values())).encode()),
    "CSV with a time and a name": each(csv),
    "float32": PACKED,
    "Avro": registered(avro),
    "Protobuf": registered(protobuf_readings),
    "JSON Schema": registered(lambda writer, _: writer.json_schema({"type": "object"})),
}
EMBEDDINGS = {
    "JSON": Shape(lambda rows, _: data.as_documents(rows)),
    "JSON in base64": Shape(
        lambda rows, _: [b'{"embedding":"%b"}' % b64encode(row) for row in rows.astype("<f4")]
    ),
    "float32": PACKED,
    "Avro": documents(lambda writer: writer.avro(avro_record(embedding=VECTOR))),
    "Protobuf": documents(
        lambda writer: protobuf(writer, embedding="type: TYPE_FLOAT label: LABEL_REPEATED")
    ),
}
