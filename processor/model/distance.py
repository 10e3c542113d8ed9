"""Distances, and the costs that k-means minimises.

One number, the order, names a distance: Minkowski's p (1 is Manhattan, 2 Euclidean), or COSINE.
The cost is the squared distance. Cosine distance is its own cost, as it already is half the
squared chord between unit vectors. A missing value (NaN) counts as a typical one of its row.
"""

import numpy as np

from processor.arrays import Floats
from processor.compiled import inlined, kernel, summing
from processor.model.recipe import COSINE

MAX_COST = 1e250


def to_distances(costs: Floats, order: float) -> Floats:
    return costs if order == COSINE else np.sqrt(costs)


def project(rows: Floats, order: float) -> Floats:
    """Rows as the distance sees them: of unit length for cosine, otherwise unchanged."""
    return _to_unit_length(np.ascontiguousarray(rows)) if order == COSINE else rows


@inlined
def share_of_euclidean(order: float, width: int) -> float:
    """A cost is at least this share of the squared Euclidean distance."""
    return 0.5 if order == COSINE else 1.0 if order <= 2 else float(width ** (2 / order - 1))


@inlined
def measure(row: Floats, centre: Floats, factors: Floats, order: float) -> float:
    """The cost of a row at a centre. Gaps are multiplied by `factors`, the inverse of the scale."""
    if order == 2:
        total, present = _add_terms(row, centre, factors, 2.0)
    elif order == 1:
        total, present = _add_terms(row, centre, factors, 1.0)
    elif order == COSINE:
        total, present = _add_terms(row, centre, factors, COSINE)
    else:
        total, present = _minkowski(row, centre, factors, order)
    whole = total
    if 0 < present < len(row):
        whole *= (len(row) / present) ** (1.0 if order in (2.0, COSINE) else 1 / order)
    if order == COSINE:  # made up for missing values, several products can pass 1; keep their order
        return max(0.0, 1 - whole, 1e-15 * (1 - total))
    return min(whole if order == 2 else whole * whole, MAX_COST)


@summing
def _add_terms(row: Floats, centre: Floats, factors: Floats, order: float) -> tuple[float, int]:
    """With a constant order, this compiles to one short loop of vector instructions."""
    total, present = 0.0, 0
    for f in range(len(row)):
        gap = (row[f] - centre[f]) * factors[f]
        term = gap * gap if order == 2 else abs(gap) if order == 1 else row[f] * centre[f]
        total += term if term == term else 0.0
        present += term == term
    return total, present


@inlined
def _minkowski(row: Floats, centre: Floats, factors: Floats, order: float) -> tuple[float, int]:
    # Dividing by the largest gap keeps high orders from overflowing.
    largest, total, present, whole = 0.0, 0.0, 0, int(min(order, 64))
    for f in range(len(row)):
        gap = abs(row[f] - centre[f]) * factors[f]
        largest = gap if gap > largest else largest
        present += gap == gap
    for f in range(len(row) if order < np.inf else 0):
        gap = abs(row[f] - centre[f]) * factors[f]
        if gap > 0:  # a whole power is several times as quick
            total += (gap / largest) ** whole if whole == order else (gap / largest) ** order
    return float(largest * total ** (1 / order)), present


@kernel
def _to_unit_length(rows: Floats) -> Floats:
    units = np.empty_like(rows)
    for i in range(len(rows)):
        to_unit_length(rows[i], units[i])
    return units


@inlined
def to_unit_length(row: Floats, unit: Floats) -> None:
    """A row of zeros stays one."""
    squares, present = _add_terms(row, row, row, COSINE)
    factor = 1 / np.sqrt(squares * len(row) / present) if squares else 1.0
    for f in range(len(row)):
        unit[f] = row[f] * factor
