"""The two directions in which the map shows the features."""

from dataclasses import dataclass, replace

import numpy as np

from processor.arrays import Floats
from processor.features.layout import Layout
from processor.features.scale import inverse
from processor.model.generation import Generation

# A plane stays while it shows this much of the spread that the best one would.
GOOD_ENOUGH = 0.8
ITERATIONS = 12
NAMED_PER_AXIS = 3


@dataclass(frozen=True)
class Plane:
    layout: Layout
    origin: Floats  # (d,)
    factors: Floats  # (d,)
    axes: Floats  # (d, 2)
    titles: tuple[str, str]
    number: int = 0  # changes when the map does

    @property
    def is_in_real_units(self) -> bool:
        return len(self.origin) <= 2

    def scaled(self, rows: Floats) -> Floats:
        return (rows - self.origin) * self.factors

    def flatten(self, rows: Floats) -> Floats:
        """(n, 2)"""
        return self.scaled(rows) @ self.axes


def choose(old: Plane | None, generation: Generation, centroids: Floats, rows: Floats) -> Plane:
    """The features themselves if there are one or two, else the principal components."""
    names, width = generation.layout.names, len(generation.scale)
    number = old.number + 1 if old else 0
    old = old if old and old.layout == generation.layout else None
    if width <= 2:
        titles = (names[0], names[1] if width == 2 else "")
        plain = np.zeros(width), np.ones(width), np.eye(width, 2)
        return old or Plane(generation.layout, *plain, titles, number)

    origin, factors = centroids.mean(axis=0), inverse(generation.scale)
    plane = Plane(generation.layout, origin, factors, np.eye(width, 2), ("", ""), number)
    cloud = plane.scaled(np.vstack([centroids, _tame(rows, plane)]))
    cloud -= cloud.mean(axis=0)
    axes = principal_axes(cloud)
    if old:
        # A feature that was constant has no part in the old plane, whatever its axes say.
        shown = np.square(cloud @ (old.axes * (old.factors > 0)[:, None])).sum()
        if shown >= GOOD_ENOUGH * np.square(cloud @ axes).sum():
            return old
        left, _, right = np.linalg.svd(axes.T @ old.axes)
        axes = axes @ left @ right  # turned to look as much like the old one as it can
    return replace(plane, axes=axes, titles=(_title(axes[:, 0], names), _title(axes[:, 1], names)))


def _tame(rows: Floats, plane: Plane) -> Floats:
    """Without wild readings, one of which would take an axis for itself."""
    if not len(rows):
        return rows
    lengths = np.linalg.norm(plane.scaled(rows), axis=1)
    tame: Floats = rows[lengths <= 3 * np.quantile(lengths, 0.95)]
    return tame


def principal_axes(cloud: Floats) -> Floats:
    """(d, 2) for centred rows. By subspace iteration, as an SVD of wide rows takes seconds."""
    axes = np.random.default_rng(0).normal(size=(cloud.shape[1], 2))
    for _ in range(ITERATIONS):
        axes = np.linalg.qr(cloud.T @ (cloud @ axes))[0]
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])


def _title(axis: Floats, names: tuple[str, ...]) -> str:
    top = np.argsort(-np.abs(axis))[:NAMED_PER_AXIS]
    top = top[np.abs(axis[top]) >= np.abs(axis).max() / 3]
    if np.square(axis[top]).sum() < 0.5:
        return f"a blend of {len(names):,} features"
    return ", ".join(f"{'more' if axis[at] > 0 else 'less'} {names[at]}" for at in top)
