"""Streams of three regimes, written as real producers write them."""

import json
import struct
from base64 import b64encode
from datetime import UTC, datetime
from itertools import accumulate
from typing import NamedTuple

import numpy as np

START_S = 1_767_225_600
MEANS = np.array([[30.0, 400.0], [55.0, 2600.0], [85.0, 1400.0]])
DEVICES = 4


class Reading(NamedTuple):
    n: int
    regime: int
    temp: float
    rpm: int
    noise: float  # uniform, and the same in every regime
    energy: float  # a running total of its device

    @property
    def device(self):
        return self.n % DEVICES

    @property
    def time_s(self):
        return START_S + self.n

    @property
    def iso(self):
        return f"{datetime.fromtimestamp(self.time_s, UTC):%Y-%m-%dT%H:%M:%S}"


def readings(count, seed=0):
    random = np.random.default_rng(seed)
    regimes = random.integers(3, size=count)
    rows = random.normal(MEANS[regimes], [1.5, 50]).round(2)
    totals = np.empty(count)
    for device in range(DEVICES):
        used = rows[device::DEVICES, 1] / 1000
        totals[device::DEVICES] = list(accumulate(used, initial=900.0 * device))[1:]
    columns = regimes, rows[:, 0], rows[:, 1].astype(int), random.random(count), totals.round(3)
    return list(map(Reading, range(count), *(column.tolist() for column in columns)))


def dumps(record):
    return json.dumps(record, separators=(",", ":")).encode()


def decimal(number, scale):
    unscaled = round(number * 10**scale)
    return b64encode(unscaled.to_bytes(unscaled.bit_length() // 8 + 1, signed=True)).decode()


def flat(r):
    return dumps({"temp": r.temp, "rpm": r.rpm})


def influx(r, name="pump"):
    fields = [f"temp={r.temp}", f"rpm={r.rpm}i", f"starts={r.n // 40}u", 'note="a=1, dry"', "ok=t"]
    turned = fields[r.n % 5 :] + fields[: r.n % 5]
    series = rf"{name},host=edge-{r.device},site=old\ mill"
    return f"{series} {','.join(turned)} {r.time_s * 10**9}".encode()


def metric(r):
    fields = {"temp": r.temp, "rpm": r.rpm}
    return {
        "fields": fields,
        "name": "pump",
        "tags": {"rack": "ab"[r.n % 2]},
        "timestamp": r.time_s,
    }


def row_schema(name, scale):
    kind = "org.apache.kafka.connect.data.Decimal"
    fields = [
        {"field": "id", "type": "int64"},
        {"field": "temp", "type": "double"},
        {"field": "rpm", "type": "bytes", "name": kind, "parameters": {"scale": str(scale)}},
    ]
    return {"field": name, "type": "struct", "version": 1, "fields": fields}


def row(r, scale):
    return {"id": int(r.noise * 10**6), "temp": r.temp, "rpm": decimal(r.rpm, scale)}


def connect(r):
    scale = 1 + r.n // 1500  # the column is altered now and then
    return dumps({"schema": row_schema("reading", scale), "payload": row(r, scale)})


def change(r, after):
    source = {"connector": "mysql", "table": "pumps", "ts_ms": r.time_s * 1000, "pos": r.n % 97}
    op = "cur"[int(r.noise * 3)]
    before = after if op == "u" else None
    after = after | {"taken_at": r.time_s * 10**6}
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": r.time_s * 1000}


def debezium_in_connect(r):
    schema = {"type": "struct", "fields": [row_schema("before", 2), row_schema("after", 2)]}
    return dumps({"schema": schema, "payload": change(r, row(r, 2))})


def unscaled_numeric(r):
    return dumps(
        change(r, row(r, 0) | {"rpm": {"scale": r.n % 3, "value": decimal(r.rpm, r.n % 3)}})
    )


def click(r):
    """The regimes differ only in their categories."""
    return dumps(
        {
            "event_id": f"{hash((r.n, r.noise)) % 2**32:08x}",
            "user": f"u-{int(r.noise * 20)}",
            "ts": r.iso + "Z",
            "action": ["browse", "checkout", "search"][r.regime],
            "platform": ["web", "ios", "android"][r.regime],
            "logged_in": r.regime != 0,
            "status": [200, 402, 404][r.regime],
            "duration_ms": int(200 + 1000 * r.noise),
            "cart_total": round(r.temp - MEANS[r.regime, 0] + 40, 2),
        }
    )


def zigbee(r):
    health = {"battery": 60 + 9 * r.device, "voltage": 2900 + 40 * r.device}
    health["linkquality"] = int(r.noise * 255)
    return dumps({"temperature": r.temp, "humidity": r.rpm / 40, **health})


def tasmota(r):
    energy = {"Total": r.energy, "Yesterday": 2.1 + r.device, "Today": round(r.energy % 300, 3)}
    return dumps(
        {
            "Time": r.iso,
            "DS18B20-1": {"Id": f"0118000000{r.device}2", "Temperature": r.temp},
            "ENERGY": energy | {"Power": r.rpm},
            "TempUnit": "C",
        }
    )


def things_stack(r):
    gateways = [{"rssi": -int(60 + 50 * r.noise), "snr": 9 * r.noise}] * (1 + r.n % 3)
    uplink = {
        "f_port": 2,
        "f_cnt": r.n // DEVICES,
        "frm_payload": decimal(r.temp, 2),
        "decoded_payload": {"temperature": r.temp, "humidity": r.rpm / 40},
        "rx_metadata": gateways,
        "settings": {"data_rate": {"spreading_factor": 7 + r.n % 5}, "frequency": "868100000"},
    }
    ids = {"device_id": f"soil-{r.device}"}
    return dumps({"end_device_ids": ids, "received_at": r.iso + ".5Z", "uplink_message": uplink})


def cloud_event(r, **data):
    head = {"specversion": "1.0", "type": "reading", "source": f"/p/{r.device}", "id": str(r.n)}
    return dumps(head | {"time": r.iso + "Z", **data})


def with_nan(r):
    leak = [float("nan"), float("inf"), -float("inf"), 1e-7, 1e-7][r.n % 5]
    return json.dumps({"temp": r.temp, "rpm": r.rpm, "leak": leak}).encode()


def in_strings(r):
    ids = {"device": f"00{r.device}17", "seq": str(2**53 + r.n)}
    return dumps(ids | {"temp": f"{r.temp:.2f}", "rpm": str(r.rpm), "flow": ["NaN", "1"][r.n % 2]})


def bridged_csv(r):
    extra = ["-200", "NA", "", "7", "7"][r.n % 5]
    return dumps({"T(in)": str(r.temp).replace(".", ","), "PM2.5": str(r.rpm), "R H": extra})


def embedding(r, width=48):
    centre = np.random.default_rng(r.regime).normal(size=width)
    vector = centre + np.random.default_rng(r.n + 3).normal(size=width) / 3
    return (vector / np.linalg.norm(vector)).astype("<f4")


def openai(r):
    item = {"object": "embedding", "index": 0, "embedding": b64encode(embedding(r)).decode()}
    usage = {"total_tokens": int(r.noise * 500)}
    return dumps({"object": "list", "data": [item], "model": "embed-v2", "usage": usage})


def each(write):
    return lambda stream: list(map(write, stream))


def in_sevens(write):
    return lambda stream: [write(stream[at : at + 7]) for at in range(0, len(stream), 7)]


def named(prefix):
    return [prefix + "temp", prefix + "rpm"]


class Shape(NamedTuple):
    write: object  # readings to messages
    features: list
    is_temp_and_rpm: bool = True  # just these two numbers, so all such shapes must agree


ARRAY = ["0", "1"]
EMBEDDING = [f"embedding.{at}" for at in range(48)]
SHAPES = {
    "flat": Shape(each(flat), named("")),
    "bare array": Shape(each(lambda r: dumps([r.temp, r.rpm])), ARRAY),
    "any key order": Shape(
        each(lambda r: dumps({"rpm": r.rpm, "temp": r.temp}) if r.n % 2 else flat(r)), named("")
    ),
    "indented": Shape(each(lambda r: json.dumps(metric(r), indent=2).encode()), named("fields.")),
    "JSON Lines in a message": Shape(in_sevens(lambda rs: b"\n".join(map(flat, rs))), named("")),
    "array of records": Shape(in_sevens(lambda rs: b"[%s]" % b",".join(map(flat, rs))), named("")),
    "Influx": Shape(
        each(lambda r: influx(r) + b"\n"), [*named("fields."), "fields.note", "fields.ok"]
    ),
    "Influx batch": Shape(
        in_sevens(lambda rs: b"\n".join(map(influx, rs))),
        [*named("fields."), "fields.note", "fields.ok"],
    ),
    "Telegraf": Shape(each(lambda r: dumps(metric(r))), named("fields.")),
    "Telegraf batch": Shape(
        in_sevens(lambda rs: dumps({"metrics": list(map(metric, rs))})), named("fields.")
    ),
    "Connect": Shape(each(connect), named("payload.")),
    "Connect without schemas": Shape(each(lambda r: dumps(row(r, 0))), named("")),
    "Debezium": Shape(each(lambda r: dumps(change(r, row(r, 0)))), named("after.")),
    "Debezium in Connect": Shape(each(debezium_in_connect), named("payload.after.")),
    "Debezium without a scale": Shape(each(unscaled_numeric), named("after.")),
    "Debezium flattened": Shape(
        each(lambda r: dumps(row(r, 0) | {"__deleted": "false", "__op": "cu"[r.n % 2]})), named("")
    ),
    "events": Shape(
        each(click),
        ["duration_ms", "cart_total", "action", "platform", "logged_in", "status"],
        False,
    ),
    "zigbee2mqtt": Shape(each(zigbee), ["temperature", "humidity"], False),
    "Tasmota": Shape(each(tasmota), ["DS18B20-1.Temperature", "ENERGY.Power"]),
    "The Things Stack": Shape(
        each(things_stack),
        [f"uplink_message.decoded_payload.{name}" for name in ("temperature", "humidity")],
        False,
    ),
    "CloudEvents": Shape(each(lambda r: cloud_event(r, data=json.loads(flat(r)))), named("data.")),
    "CloudEvents in base64": Shape(
        each(lambda r: cloud_event(r, data_base64=b64encode(flat(r)).decode())), named("data.")
    ),
    "JSON Schema framing": Shape(each(lambda r: b"\0\0\0\0\x2a" + flat(r)), named("")),
    "NaN tokens": Shape(each(with_nan), [*named(""), "leak"], False),
    "numbers in strings": Shape(each(in_strings), [*named(""), "flow"], False),
    "bridged CSV": Shape(each(bridged_csv), ["T(in)", "PM2.5", "R H"], False),
    "embedding": Shape(
        each(
            lambda r: dumps(
                {"doc_id": r.n, "pages": 9 * r.noise, "embedding": embedding(r).tolist()}
            )
        ),
        EMBEDDING,
        False,
    ),
    "embedding in base64": Shape(each(openai), EMBEDDING, False),
    "CSV": Shape(each(lambda r: f"{r.temp},{r.rpm}".encode()), ARRAY),
    "CSV with a time and a name": Shape(
        each(
            lambda r: f'{r.iso};"pump-{r.device}";{r.temp};{r.rpm}\r\n'.replace(".", ",").encode()
        ),
        ["2", "3"],
    ),
    "float64": Shape(each(lambda r: struct.pack("<2d", r.temp, r.rpm)), ARRAY),
    "float64, big-endian": Shape(each(lambda r: struct.pack(">2d", r.temp, r.rpm)), ARRAY),
    "float32": Shape(each(lambda r: struct.pack("<2f", r.temp, r.rpm)), ARRAY, False),
    "float32 embedding": Shape(
        each(lambda r: embedding(r).tobytes()), list(map(str, range(48))), False
    ),
}
