"""What one input partition has taught the model."""

from dataclasses import dataclass, field

import numpy as np

from processor.arrays import Floats, Ints
from processor.model.generation import Generation


@dataclass
class Shard:
    """Totals, never deltas, so that reading a shard twice is harmless."""

    next_offset: int = 0

    # These belong to one generation, and count as zero in any other.
    generation: int = 0
    weights: Floats = field(default_factory=lambda: np.zeros(0))  # (k,)
    # Of differences from the generation's centroids, which keeps precision far from zero.
    sums: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # (k, d)

    # These outlive generations, and are indexed by cluster id.
    counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    costs: Floats = field(default_factory=lambda: np.zeros(0))

    def enter(self, generation: Generation) -> None:
        if self.generation == generation.number:
            return
        self.generation = generation.number
        self.weights = np.zeros_like(generation.weights)
        self.sums = np.zeros_like(generation.centroids)
        new_ids = generation.next_id - len(self.counts)
        self.counts = np.pad(self.counts, (0, new_ids))
        self.costs = np.pad(self.costs, (0, new_ids))
