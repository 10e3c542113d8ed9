"""Run the pipeline and the page on made-up streams, so that every kernel is called.

Numba compiles a kernel anew for each mix of argument types and memory layouts, so the streams
differ in shape as well as in options.
"""

import io
import json
import struct
from collections.abc import Callable, Iterator
from typing import Any

from processor.demo import sensors
from processor.files.cluster import cluster
from processor.formats.records import Batch
from processor.observe.metrics import Metrics
from processor.observe.page.live import LivePage
from processor.report import Report
from processor.settings import LabelSettings

Reading = dict[str, Any]
ROUNDS = sensors.HEAT_WAVE + sensors.HEAT_WAVE_RISE // 2  # through both drifts
SHORT_MEMORY: dict[str, Any] = {"half_life": "3000records", "baseline": "4000records"}


def _numbers(reading: Reading) -> list[float]:
    return [reading[field] for field in sensors.FIELDS]


def _json(value: Any) -> bytes:
    return json.dumps(value).encode()


def _untidy(reading: Reading) -> bytes:
    """With a category, a nested field, and values that are missing."""
    temp, rpm, bar, shake = _numbers(reading)
    mode, known_bar = "fast" if rpm > 2000 else "slow", bar if round(rpm) % 10 else None
    return _json({"temp": temp, "mode": mode, "inlet": {"bar": known_bar}, "shake": shake})


def _influx(reading: Reading) -> bytes:
    fields = ",".join(f"{field}={reading[field]}" for field in sensors.FIELDS)
    return f"pumps,pump={reading[sensors.DEVICE_FIELD]} {fields}".encode()


CASES: list[tuple[Callable[[Reading], bytes], dict[str, Any]]] = [
    (_json, {"device_field": sensors.DEVICE_FIELD}),
    (_json, {"features": "shake", "k": 1, "carry": "pump"}),
    (_json, {"algorithm": "textbook", "k": 4}),
    (_json, {"algorithm": "textbook", "k": 4, "learning_rate": "1,10", "distance": "cosine"}),
    (_untidy, {"distance": "manhattan"}),
    (_influx, {"distance": "minkowski:3", "k": 4}),
    (lambda reading: ",".join(map(str, _numbers(reading))).encode(), {"scale": "none", "k": 4}),
    (lambda reading: struct.pack("<4f", *_numbers(reading)), {"distance": "cosine", "k": 4}),
    (lambda reading: _json(_numbers(reading) * 10), {"half_life": "off", "k": 4}),
]


def rehearse() -> None:
    for encode, options in CASES:
        _run(_stream(encode), LabelSettings(**SHORT_MEMORY | options))


def _stream(encode: Callable[[Reading], bytes]) -> Iterator[Batch]:
    for batch in sensors.readings(ROUNDS, seed=0):
        yield Batch(0, batch.offsets, [encode(json.loads(value)) for value in batch.values])


def _run(batches: Iterator[Batch], settings: LabelSettings) -> None:
    metrics, page = Metrics(), LivePage("rehearsal")

    def observe(report: Report) -> None:
        metrics.observe(report)
        page.observe(report)

    cluster(batches, settings, io.BytesIO(), observe)
    list(metrics.registry.collect())
    page.get("/page.json", False, ())
