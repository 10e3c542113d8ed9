"""The first records of a stream, from which warm-up chooses features, scale and centroids."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from processor.arrays import Floats
from processor.errors import UserError
from processor.features.layout import Layout, candidates
from processor.formats import event_time, json_input
from processor.formats.records import Batch, without
from processor.model.ids import Event
from processor.model.model import Model
from processor.model.recipe import Recipe
from processor.model.sample import wanted_rows

log = logging.getLogger(__name__)

MAX_BYTES = 64 * 2**20


class _Record(NamedTuple):
    negated_rank: int  # among its partition's usable records
    negated_partition: int
    offset: int
    value: bytes
    layout: Layout


class Opening:
    """Keeps the earliest usable records, evenly from all partitions however they arrive."""

    def __init__(self, recipe: Recipe) -> None:
        self.full_partitions: set[int] = set()
        self._features, self._wanted_rows = recipe.features, wanted_rows(recipe.k)
        # Some will not fit the layout that wins. Spares keep those from changing the model.
        self._capacity = self._wanted_rows * 5 // 4
        self._latest_first: list[_Record] = []
        self._bytes = 0
        self._taken: Counter[int] = Counter()

    @staticmethod
    def may_be_incomplete(model: Model) -> bool:
        """Whether the stream is so young that its features may yet turn out to be others."""
        if not model.generation:
            return True
        return model.records < wanted_rows(model.recipe.k) and not model.generation.is_from_file

    def __len__(self) -> int:
        return len(self._latest_first)

    def add(self, batch: Batch) -> None:
        for position, value in enumerate(batch.values):
            if batch.partition in self.full_partitions:
                return
            layout = batch.rejections.get(position) or json_input.layout_of(value, self._features)
            if isinstance(layout, Layout):
                self._keep(batch.partition, batch.offsets[position], value, layout)

    def _keep(self, partition: int, offset: int, value: bytes, layout: Layout) -> None:
        self._taken[partition] += 1
        heappush(
            self._latest_first, _Record(-self._taken[partition], -partition, offset, value, layout)
        )
        self._bytes += len(value)
        while len(self) > self._capacity or self._bytes > MAX_BYTES:
            dropped = heappop(self._latest_first)
            self._bytes -= len(dropped.value)
            self.full_partitions.add(-dropped.negated_partition)

    def choose_layout(self, is_final: bool) -> Layout:
        """Needs at least one record. `is_final` says that no later look will follow."""
        records = sorted(self._latest_first, reverse=True)
        time = event_time.find([record.value for record in records])
        options = [
            # A time is no feature, unless it is all there is or was asked for.
            layout if self._features or not time else _without(layout, time.name)
            for layout in candidates(record.layout for record in records)
        ]
        tables = {layout: self._decode(layout)[0] for layout in dict.fromkeys(options)}
        # A field that is text in many records would turn them all into dead letters.
        enough = 0.9 * max(map(len, tables.values()))
        layout = next(layout for layout, rows in tables.items() if len(rows) >= enough)
        unseen = np.flatnonzero(np.isnan(tables[layout]).all(axis=0))
        for column in unseen if self._features else ():
            message = f"--features names {layout.names[column]!r}, but no record so far has it."
            if is_final:
                raise UserError(message)
            log.warning(message)
        return replace(layout, time=time)

    def warm_up(self, model: Model, layout: Layout) -> list[Event]:
        rows, records = self._decode(layout)
        rows, records = rows[: self._wanted_rows], records[: self._wanted_rows]
        log.info("Warming up on %d records. %s", len(rows), describe(layout))
        last_offsets = {-record.negated_partition: record.offset for record in records}
        return model.warm_up(rows, layout, last_offsets)

    def _decode(self, layout: Layout) -> tuple[Floats, Sequence[_Record]]:
        records = sorted(self._latest_first, reverse=True)
        values = [record.value for record in records]
        rows, rejections = json_input.decode(Batch(0, range(len(values)), values), layout)
        return rows, without(records, rejections)


def describe(layout: Layout) -> str:
    features = f"arrays of {len(layout.names)}" if layout.is_array else list(layout.names)
    return f"Features: {features}" + (f". Time: {layout.time.name!r}" if layout.time else "")


def _without(layout: Layout, name: str) -> Layout:
    rest = tuple(other for other in layout.names if other != name)
    return replace(layout, names=rest) if rest and not layout.is_array else layout
