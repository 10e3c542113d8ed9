"""Distances, and the costs that k-means minimises.

One number, the order, names a distance: Minkowski's p (1 is Manhattan, 2 Euclidean), or COSINE.
The cost is the squared distance. Cosine distance is its own cost, as it already is half the
squared chord between unit vectors. A missing value (NaN) counts as a typical one of its row.
"""

import numpy as np

from processor.arrays import Floats
from processor.compiled import inlined, kernel
from processor.model.recipe import COSINE

MAX_COST = 1e250


def to_distances(costs: Floats, order: float) -> Floats:
    return costs if order == COSINE else np.sqrt(costs)


def project(rows: Floats, order: float) -> Floats:
    """Rows as the distance sees them: of unit length for cosine, otherwise unchanged."""
    if order != COSINE:
        return rows
    present = np.maximum((~np.isnan(rows)).mean(axis=1, keepdims=True), 1e-300)
    lengths = np.sqrt(np.nansum(rows * rows, axis=1, keepdims=True) / present)
    return rows / np.where(lengths > 0, lengths, 1)


@inlined
def measure(point: Floats, columns: Floats, factors: Floats, order: float, costs: Floats) -> None:
    """Fill `costs` (m,) from `point` (d,) to each of `columns` (d, m), skipping missing values.

    The inner loops run along the columns, so they become vector instructions.
    """
    width, count = columns.shape
    costs[:] = 0.0
    if order == 2:
        for f in range(width):
            value, factor = point[f], factors[f]
            for j in range(count):
                gap = (value - columns[f, j]) * factor
                costs[j] += gap * gap if gap == gap else 0.0
    elif order == 1:
        for f in range(width):
            value, factor = point[f], factors[f]
            for j in range(count):
                gap = abs(value - columns[f, j]) * factor
                costs[j] += gap if gap == gap else 0.0
        for j in range(count):
            costs[j] *= costs[j]
    elif order == COSINE:
        for f in range(width):
            value = point[f]
            for j in range(count):
                product = value * columns[f, j]
                costs[j] += product if product == product else 0.0
        for j in range(count):
            costs[j] = max(0.0, 1.0 - costs[j])
    else:
        for j in range(count):
            costs[j] = _minkowski(point, columns[:, j], factors, order) ** 2


@kernel
def _minkowski(a: Floats, b: Floats, factors: Floats, order: float) -> float:
    # Dividing by the largest gap keeps high orders from overflowing.
    largest = total = 0.0
    for f in range(len(a)):
        gap = abs(a[f] - b[f]) * factors[f]
        largest = gap if gap > largest else largest
    for f in range(len(a)):
        gap = abs(a[f] - b[f]) * factors[f]
        total += (gap / largest) ** order if gap > 0 else 0.0
    return float(largest * total ** (1 / order))


@inlined
def make_up_for_missing(cost: float, missing: int, width: int, order: float) -> float:
    if missing and missing < width:
        stretch = width / (width - missing)
        cost = (
            max(0.0, 1 - (1 - cost) * stretch) if order == COSINE else cost * stretch ** (2 / order)
        )
    return min(cost, MAX_COST)
