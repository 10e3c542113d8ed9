"""Weighted rows, to be measured against centres many times over."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from processor.arrays import Bools, Floats, Ints, Singles
from processor.compiled import kernel
from processor.model import nearest
from processor.model.distance import measure


class Nearest(NamedTuple):
    """Each is (n,)."""

    labels: Ints
    costs: Floats
    floors: Floats  # no other centre costs less


class Points:
    """`rows` (n, d) are already scaled and near the origin, with NaN where a value is missing."""

    def __init__(self, rows: Floats, order: float, weights: Floats | None = None) -> None:
        self.rows, self.order = np.ascontiguousarray(rows), order
        self.weights = np.ones(len(rows)) if weights is None else weights
        self._origin, self._ones = np.zeros(rows.shape[1]), np.ones(rows.shape[1])

    def __getitem__(self, chosen: Bools | Ints) -> "Points":
        return Points(self.rows[chosen], self.order, self.weights[chosen])

    def costs_from(self, centres: Floats, ceilings: Floats | float = np.inf) -> Floats:
        """(k, n) each row's cost at each centre, or the row's ceiling if that is lower."""
        bounds = self._narrow(centres, are_centres=True) @ self._narrowed.T
        return _capped(self.rows, centres, self.order, bounds, np.full(len(self.rows), ceilings))

    def assign(
        self, centres: Floats, ceilings: Floats | None = None, barred: Ints | None = None
    ) -> Nearest:
        """Each row's nearest centre, other than its barred one.

        Where none costs less than the row's ceiling, the label is NONE and the cost the ceiling.
        """
        left, size = self._narrow(centres, are_centres=True), nearest.rows_at_once(len(centres))
        ceilings = np.full(len(self.rows), np.inf) if ceilings is None else ceilings
        parts = []
        for start in range(0, max(len(self.rows), 1), size):
            part = slice(start, start + size)
            bounds = left @ self._narrowed[part].T
            if barred is not None:
                bounds[barred[part], np.arange(bounds.shape[1])] = np.inf
            given = self.rows[part], centres, self._ones, self.order
            parts.append(nearest.find_each(*given, *nearest.rank(bounds), ceilings[part]))
        return Nearest(*(map(np.concatenate, zip(*parts, strict=True)) if parts[1:] else parts[0]))

    @cached_property
    def _narrowed(self) -> Singles:
        return self._narrow(self.rows, are_centres=False)

    def _narrow(self, rows: Floats, are_centres: bool) -> Singles:
        narrowed: Singles = nearest.narrow(rows, self._origin, self._ones, self.order, are_centres)
        return narrowed


@kernel
def _capped(
    rows: Floats, centres: Floats, order: float, bounds: Singles, ceilings: Floats
) -> Floats:
    costs, ones = np.empty(bounds.shape), np.ones(rows.shape[1])
    for j in range(len(centres)):
        for i in range(len(rows)):
            costs[j, i] = ceilings[i]
            if bounds[j, i] < ceilings[i]:
                costs[j, i] = min(measure(rows[i], centres[j], ones, order), ceilings[i])
    return costs
