"""Decode, learn, encode: the one path that topics and files share."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np

from processor.arrays import Ints
from processor.drift.lookout import Passing
from processor.drift.monitor import Monitor
from processor.features.paths import escaped
from processor.formats import event_time
from processor.formats.decoder import Decoder
from processor.formats.newcomers import Newcomers, NewFields
from processor.formats.picker import Picker
from processor.formats.records import Batch, Headers, Records, Rejected, part, pick
from processor.formats.screening import hopeless
from processor.model.distance import project
from processor.model.model import Assignments

# A record from further in the future than this has a broken clock.
MAX_AHEAD_S = 86_400
PIECE_BYTES = 2**20


@dataclass(frozen=True)
class Result:
    """Whole messages of a batch. Each of their records has an output or is rejected."""

    batch: Batch
    messages: int
    rejected: list[Rejected]
    positions: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # of outputs' messages
    outputs: Sequence[bytes] = ()
    label_headers: list[Headers] | None = None
    cost: float = 0.0
    events: Sequence[NewFields] = ()


class Pipeline:
    def __init__(self, monitor: Monitor, decoder: Decoder, device_field: str | None = None) -> None:
        self._model, self._monitor, self._decoder = monitor.model, monitor, decoder
        self._device_field = device_field
        self._newcomers = Newcomers(decoder.wishes)

    def process(self, whole: Batch) -> Iterator[Result]:
        """Account for each record, moving the batch's shard past each result as it is yielded.

        After each, the caller reviews the model if that is due, and now and then it tends the
        monitor. Before the first generation this stops short of good records, which have to wait.
        """
        model = self._model
        for batch in whole.pieces(PIECE_BYTES):
            if model.generation:
                yield from self._label(batch)
            elif rejected := hopeless(batch, self._decoder):
                model.shard(batch.partition).next_offset = batch.offsets[-1] + 1
                yield Result(batch, len(batch.values), rejected)
            else:
                return

    def _label(self, batch: Batch) -> Iterator[Result]:
        model, shard = self._model, self._model.shard(batch.partition)
        records, bodies, rejected = self._decoder.decode(batch, model.current.layout)
        if not len(records):
            shard.next_offset = batch.offsets[-1] + 1
            yield Result(batch, len(batch.values), rejected)
        start = first_message = 0
        while start < len(records):
            learned = self._learn(batch, records, start)
            span = slice(start, start + len(learned.labels))
            positions, is_last = records.positions[span], span.stop == len(records)
            next_message = len(batch.values) if is_last else int(records.positions[span.stop])
            if self._monitor.is_on:
                self._watch(batch, records, span)
            outputs, headers = self._decoder.output.encode(
                learned,
                batch.partition,
                batch.offsets_at(positions),
                records.indexes[span],
                part(bodies, span),
            )
            shard.next_offset = batch.offsets[next_message - 1] + 1
            yield Result(
                batch,
                next_message - first_message,
                [each for each in rejected if first_message <= each.position < next_message],
                positions,
                outputs,
                headers,
                learned.cost,
                self._newcomers.report(records, span, model, shard),
            )
            start, first_message = span.stop, next_message

    def _learn(self, batch: Batch, records: Records, start: int) -> Assignments:
        """Until the model pauses, and on to the end of that message: an offset cannot split it."""
        steps, stop = [], len(records)
        while start < stop:
            time_s = partial(self._time_s, batch, records, start)
            steps.append(self._model.learn(batch.partition, records.rows[start:stop], time_s))
            start += len(steps[-1].labels)
            stop = int(records.positions.searchsorted(records.positions[start - 1], "right"))
        return Assignments.joined(steps)

    def _watch(self, batch: Batch, records: Records, span: slice) -> None:
        rows, layout = records.rows[span], self._model.current.layout
        devices: Sequence[bytes | None] = [None] * len(rows)
        if name := self._device_field or (layout.device and escaped(layout.device)):
            devices = _picker(name).unquoted(part(records.texts, span), name)
        elif batch.keys:
            devices = pick(batch.keys, records.positions[span])
        first = self._model.records - len(rows)
        time_s = partial(self._time_s, batch, records, span.start - first)
        passing = Passing(project(rows, self._model.order), devices, first, time_s)
        self._monitor.observe(batch.partition, passing)

    def _time_s(self, batch: Batch, records: Records, start: int, row: int) -> float:
        """A record's own time if it has such a field, else Kafka's. A file may have neither."""
        seconds = 0.0
        if time_field := self._model.current.layout.time:
            seconds = event_time.read(records.texts[start + row], time_field)
        elif batch.timestamps_ms:
            seconds = batch.timestamps_ms[records.positions[start + row]] / 1000
        return seconds if 0 < seconds < time.time() + MAX_AHEAD_S else math.nan


@lru_cache(maxsize=4)
def _picker(name: str) -> Picker:
    return Picker([name])
