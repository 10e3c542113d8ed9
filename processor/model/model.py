"""A generation and its shards, put together."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from processor.arrays import Bools, Floats, Ints
from processor.model import online
from processor.model.generation import Generation
from processor.model.shard import Shard


@dataclass(frozen=True)
class Assignments:
    """One entry for each row."""

    ids: Ints
    distances: Floats  # in scaled units, before the centroid moved
    outliers: Bools


@dataclass(frozen=True)
class Snapshot:
    """A copy of the model at one moment, safe to read from any thread."""

    generation: Generation
    centroids: Floats  # (k, d) in the input's units, in the order of generation.ids
    counts: Ints  # by id, retired ones included
    costs: Floats  # by id: the sum of squared distances


class Model:
    """Each centroid is the generation's base plus that generation's shards."""

    def __init__(self) -> None:
        self.generation: Generation | None = None
        self.shards: dict[int, Shard] = {}

    def adopt(self, generation: Generation | None, shards: Mapping[int, Shard] = {}) -> None:
        """Switch to a generation, and replace the given shards."""
        self.generation = generation
        self.shards.update(shards)
        if generation is None:
            return
        current = [shard for shard in self.shards.values() if shard.generation == generation.number]
        self._weights = generation.weights + sum(shard.weights for shard in current)
        self._sums = np.zeros_like(generation.centroids) + sum(shard.sums for shard in current)
        shifts = self._sums / np.maximum(self._weights, 1)[:, None]
        self._centroids = np.ascontiguousarray((generation.centroids + shifts).T)

    def shard(self, partition: int) -> Shard:
        if partition not in self.shards:
            self.shards[partition] = Shard()
        return self.shards[partition]

    def learn(self, partition: int, rows: Floats) -> Assignments:
        """Label rows (n, d) in order, moving a centroid after each. Needs a generation."""
        generation, shard = self.generation, self.shard(partition)
        assert generation
        shard.enter(generation)
        labels, costs = online.update(
            rows,
            1 / generation.scale,
            generation.centroids,
            self._centroids,
            self._weights,
            self._sums,
            shard.weights,
            shard.sums,
        )
        ids, distances = generation.ids[labels], np.sqrt(costs)
        np.add.at(shard.counts, ids, 1)
        np.add.at(shard.costs, ids, costs)
        return Assignments(ids, distances, distances > generation.outlier_distance)

    def snapshot(self) -> Snapshot | None:
        if self.generation is None:
            return None
        counts = np.zeros(self.generation.next_id, np.int64)
        costs = np.zeros(self.generation.next_id)
        for shard in self.shards.values():
            counts[: len(shard.counts)] += shard.counts
            costs[: len(shard.costs)] += shard.costs
        return Snapshot(self.generation, self._centroids.T.copy(), counts, costs)
