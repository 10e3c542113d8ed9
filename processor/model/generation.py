"""What all replicas agree on."""

from dataclasses import dataclass

from processor.arrays import Floats, Ints
from processor.features.layout import Layout
from processor.model.recipe import Recipe


@dataclass(frozen=True)
class Generation:
    """A starting point for the online update. Its arrays are in the input's units."""

    number: int
    recipe: Recipe
    layout: Layout
    scale: Floats  # (d,)
    ids: Ints  # (k,)
    centroids: Floats  # (k, d)
    weights: Floats  # (k,) the warm-up rows behind each centroid
    next_id: int
    outlier_distance: float
    provisional: bool  # made from a short warm-up, so more records will replace it
