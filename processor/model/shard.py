"""What one input partition has taught the model."""

from dataclasses import dataclass, field

import numpy as np

from processor.arrays import Floats, Ints
from processor.compiled import kernel
from processor.model.clock import Clock
from processor.model.generation import Generation


@dataclass
class Shard:
    """Totals, never deltas, so that reading a shard twice is harmless."""

    next_offset: int = 0
    records: int = 0  # labelled
    clock: Clock = field(default_factory=Clock)  # the model's, as of this shard's last record

    # These count as zero in any other generation. For each cluster and feature, totals[0] is the
    # weight, and totals[1] the sum of differences from the generation's centroid; differences
    # keep their precision far from zero.
    generation: int = 0
    totals: Floats = field(default_factory=lambda: np.zeros((2, 0, 0)))

    # This counts as zero after any other review.
    review: int = 0
    strain: float = 0.0

    # These outlive generations, and are indexed by cluster id.
    counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    costs: Floats = field(default_factory=lambda: np.zeros(0))

    new_fields: list[str] = field(default_factory=list)  # that this shard was the first to report

    def catch_up(self, generation: Generation, clock: Clock) -> None:
        if self.generation != generation.number:
            self.generation = generation.number
            self.totals = np.zeros((2, *generation.centroids.shape))
            new_ids = generation.next_id - len(self.counts)
            self.counts = np.pad(self.counts, (0, new_ids))
            self.costs = np.pad(self.costs, (0, new_ids))
        if self.review != generation.review.number:
            self.review, self.strain = generation.review.number, 0.0
        if self.clock.age != clock.age:
            self.totals = self.totals_at(clock.age)
        self.clock = clock

    def totals_at(self, age: float) -> Floats:
        decayed: Floats = self.totals * 2.0 ** (self.clock.age - age)
        return decayed

    def count(self, ids: Ints, labels: Ints, costs: Floats) -> None:
        self.records += len(labels)
        _add(self.counts, self.costs, ids, labels, costs)


@kernel
def _add(counts: Ints, totals: Floats, ids: Ints, labels: Ints, costs: Floats) -> None:
    for i in range(len(labels)):
        counts[ids[labels[i]]] += 1
        totals[ids[labels[i]]] += costs[i]
