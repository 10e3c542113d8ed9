"""What all replicas agree on."""

from dataclasses import dataclass

import numpy as np

from processor.arrays import Floats, Ints
from processor.features.layout import Layout
from processor.model.recipe import Recipe


@dataclass(frozen=True)
class Review:
    """What the last look at the sample found, and when the next is due.

    Strain is cost beyond the typical, in units of it. It calls for a review early.
    """

    number: int
    typical_cost: float
    spreads: Floats  # (k,) mean costs, without wild readings
    fences: Floats  # (k,) a record that costs more is an outlier
    strain_limit: float
    # Counts of the model's records: when this review was, and the window for the next.
    records: int
    earliest: int
    latest: int


@dataclass(frozen=True)
class Retired:
    """Clusters that have gone and may return, the latest last."""

    ids: Ints
    centroids: Floats


@dataclass(frozen=True)
class Generation:
    """A starting point for the online update. Its arrays are in the input's units."""

    number: int
    lineage: int  # the generation that chose the features
    recipe: Recipe
    layout: Layout
    scale: Floats  # (d,) 0 for a constant feature
    ids: Ints  # (k,)
    centroids: Floats  # (k, d)
    weights: Floats  # (k,) the records behind each centroid
    age: float  # the model's, when those weights held
    records: int  # that the model had seen by then
    next_id: int
    retired: Retired
    review: Review  # the only part that changes without a new number
    # From warm-up, which saw rows that the sample has yet to get: its last offset by partition.
    read_ahead: dict[int, int] | None = None
    is_from_file: bool = False  # which settles the features for good

    @classmethod
    def first(
        cls,
        recipe: Recipe,
        layout: Layout,
        scale: Floats,
        centroids: Floats,
        weights: Floats,
        review: Review,
    ) -> "Generation":
        return cls(
            number=1,
            lineage=1,
            recipe=recipe,
            layout=layout,
            scale=scale,
            ids=np.arange(len(centroids)),
            centroids=centroids,
            weights=weights,
            age=0.0,
            records=0,
            next_id=len(centroids),
            retired=Retired(np.zeros(0, np.int64), centroids[:0]),
            review=review,
        )

    @property
    def version(self) -> tuple[int, int]:
        return self.number, self.review.number
