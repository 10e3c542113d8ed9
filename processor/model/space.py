"""From the input's units to the solver's, and back."""

from dataclasses import dataclass

import numpy as np

from processor.arrays import Floats
from processor.features.layout import MAX_MAGNITUDE, Layout
from processor.features.scale import inverse, measure_scale, resample
from processor.model.outliers import find_wild
from processor.model.points import Points
from processor.model.recipe import COSINE, Recipe

# A scale is revised only when it is off by this factor, so that distances stay comparable.
SCALE_TOLERANCE = 1.25


@dataclass(frozen=True)
class Space:
    origin: Floats  # (d,) a typical value, which also stands in for a missing one
    scale: Floats  # (d,)
    order: float

    @classmethod
    def of(
        cls,
        rows: Floats,
        weights: Floats,
        layout: Layout,
        recipe: Recipe,
        scale: Floats | None = None,
    ) -> "Space":
        """Keeps `scale`, the same object, while it still fits."""
        width = rows.shape[1]
        if recipe.order == COSINE:  # moving or stretching would change the angles
            return cls(np.zeros(width), np.ones(width) if scale is None else scale, COSINE)
        fresh = measure_scale(rows, weights, layout) if recipe.scale == "auto" else np.ones(width)
        if (
            scale is None
            or (np.maximum(fresh, scale) > np.minimum(fresh, scale) * SCALE_TOLERANCE).any()
        ):
            scale = fresh
        return cls(_medians(rows, weights), scale, recipe.order)

    @classmethod
    def near(cls, centroids: Floats, scale: Floats, order: float) -> "Space":
        return cls(np.zeros_like(scale) if order == COSINE else centroids[0], scale, order)

    def inward(self, rows: Floats) -> Floats:
        scaled = rows - self.origin
        scaled *= inverse(self.scale)
        return scaled.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE, out=scaled)

    def outward(self, centres: Floats) -> Floats:
        return self.origin + centres * self.scale

    def points(self, rows: Floats, weights: Floats | None = None) -> Points:
        return Points(self.inward(rows), self.order, weights)

    def tame_points(self, rows: Floats, weights: Floats) -> tuple[Points, Floats]:
        """The rows less the wild ones: as points, and in the input's units."""
        points = self.points(rows, weights)
        wild = find_wild(points)
        return (points[~wild], rows[~wild]) if wild.any() else (points, rows)


def _medians(rows: Floats, weights: Floats) -> Floats:
    """Always a value from the column, so a constant one is reproduced exactly; 0 if it has none."""
    drawn = rows[resample(weights, 255)]
    ordered = np.sort(rows if np.isnan(drawn).all(axis=0).any() else drawn, axis=0)
    middle = (~np.isnan(ordered)).sum(axis=0) // 2
    medians: Floats = ordered[middle, np.arange(rows.shape[1])]
    return np.nan_to_num(medians)
