"""The first records of a stream, from which warm-up chooses features, scale and centroids."""

import logging
from collections import Counter
from heapq import heappop, heappush

from processor.features.layout import Layout, commonest
from processor.formats import json_input
from processor.formats.records import Batch, without
from processor.model.generation import Generation
from processor.model.recipe import Recipe
from processor.model.warm_up import warm_up

log = logging.getLogger(__name__)

MAX_BYTES = 64 * 2**20


class Opening:
    """Keeps the earliest usable records, evenly from all partitions however they arrive."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.full_partitions: set[int] = set()
        self._wanted_rows = max(4096, 128 * recipe.k)
        # Some will not fit the layout that wins. Spares keep those from changing the model.
        self._capacity = self._wanted_rows * 5 // 4
        self._latest_first: list[tuple[int, int, bytes, Layout]] = []
        self._bytes = 0
        self._taken: Counter[int] = Counter()

    def __len__(self) -> int:
        return len(self._latest_first)

    def add(self, batch: Batch) -> None:
        for value in without(batch.values, batch.rejections):
            if batch.partition in self.full_partitions:
                return
            layout = json_input.layout_of(value, self.recipe.features)
            if isinstance(layout, Layout):
                self._keep(batch.partition, value, layout)

    def _keep(self, partition: int, value: bytes, layout: Layout) -> None:
        self._taken[partition] += 1
        heappush(self._latest_first, (-self._taken[partition], -partition, value, layout))
        self._bytes += len(value)
        while len(self) > self._capacity or self._bytes > MAX_BYTES:
            _, negated_partition, dropped, _ = heappop(self._latest_first)
            self._bytes -= len(dropped)
            self.full_partitions.add(-negated_partition)

    def make_generation(self, previous: Generation | None = None) -> Generation:
        """Needs at least one record."""
        records = sorted(self._latest_first, reverse=True)
        layout = commonest(layout for *_, layout in records)
        values = [value for _, _, value, _ in records]
        rows, _ = json_input.decode(Batch(0, range(len(values)), values), layout)
        rows = rows[: self._wanted_rows]
        generation = warm_up(rows, layout, self.recipe, previous, not self.full_partitions)
        log.info(
            "Generation %d: %d clusters from %d records. Features: %s",
            generation.number,
            len(generation.ids),
            len(rows),
            f"arrays of {len(layout.names)}" if layout.is_array else list(layout.names),
        )
        return generation
