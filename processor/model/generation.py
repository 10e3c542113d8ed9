"""What all replicas agree on."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from processor.arrays import Floats, Ints
from processor.features.layout import Layout
from processor.model.recipe import Recipe

Cause = Literal["warm-up", "repair", "model file", "import", "rollback", "reset"]


class Receipt(NamedTuple):
    """Names an operator's request."""

    number: int = 0
    token: str = ""  # tells apart two that were made at the same moment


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
    sample_number: int  # the generation that began the sample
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
    review: Review  # this, the names and the receipt change without a new number
    # From warm-up, which saw rows that the sample has yet to get: its last offset by partition.
    read_ahead: dict[int, int] | None = None
    has_settled_features: bool = False  # by a model file or an operator
    first_record: int = 0  # the count of records at the last reset
    names: dict[int, str] = field(default_factory=dict)  # by id, retired ones included
    receipt: Receipt = field(default_factory=Receipt)  # of the last request carried out
    cause: Cause = "warm-up"
    published_s: float = 0.0  # since the epoch; only for people to read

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
            sample_number=1,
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
    def is_void(self) -> bool:
        """A reset leaves no clusters, only the numbers that the next ones go on from."""
        return not len(self.ids)

    @property
    def version(self) -> tuple[int, int]:
        return self.number, self.review.number
