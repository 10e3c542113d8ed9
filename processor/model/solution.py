"""Centres and how they serve a set of points. A change of a few centres costs little to follow."""

from dataclasses import dataclass, field, replace

import numpy as np

from processor.arrays import Bools, Floats, Ints
from processor.compiled import kernel
from processor.model.distance import measure, project
from processor.model.nearest import NONE
from processor.model.points import Points


@dataclass
class Solution:
    points: Points
    centres: Floats  # (k, d)
    labels: Ints  # (n,)
    costs: Floats  # (n,)
    floors: Floats  # (n,) no other centre costs less
    is_mean: Bools  # (k,) whether a centre is known to be the mean of its points, or near enough
    cost: float = field(init=False)

    def __post_init__(self) -> None:
        self.cost = float(np.einsum("i,i", self.costs, self.points.weights))

    @classmethod
    def of(cls, points: Points, centres: Floats) -> "Solution":
        return cls(points, centres, *points.assign(centres), np.zeros(len(centres), bool))

    def by_cluster(self, values: Floats | None = None) -> Floats:
        """The weighted sum of a value, or else the weight, of each cluster's points."""
        weights = self.points.weights if values is None else values * self.points.weights
        return np.bincount(self.labels, weights, len(self.centres)).astype(float, copy=False)

    def spreads(self) -> Floats:
        """Each cluster's mean cost."""
        return self.by_cluster(self.costs) / np.maximum(self.by_cluster(), 1e-300)

    def neighbours(self) -> tuple[Ints, Floats]:
        """Each centre's nearest other one, and the cost between them."""
        own = np.arange(len(self.centres))
        return Points(self.centres, self.points.order).assign(self.centres, barred=own)[:2]

    def least_useful(self, count: int) -> Ints:
        """The centres whose points would lose least by moving to another, the least first."""
        is_exact = np.zeros(len(self.centres), bool)
        while True:
            # Floors understate the loss, so only the centres that look least useful are measured.
            ranking = self.by_cluster(self.floors - self.costs).argsort(kind="stable")
            if is_exact[ranking[:count]].all():
                return ranking[:count]
            is_next = np.zeros_like(is_exact)
            is_next[ranking[~is_exact[ranking]][: count + is_exact.sum()]] = True
            rows = np.flatnonzero(is_next[self.labels])
            self.floors[rows] = (
                self.points[rows].assign(self.centres, barred=self.labels[rows]).costs
            )
            is_exact |= is_next

    def with_added(self, centres: Floats) -> "Solution":
        is_moved = np.arange(len(self.centres) + len(centres)) >= len(self.centres)
        is_mean = np.pad(self.is_mean, (0, len(centres)))
        return self._follow(np.vstack([self.centres, centres]), is_moved, is_mean, self.labels)

    def with_only(self, kept: Ints) -> "Solution":
        """These centres, in this order."""
        places = np.full(len(self.centres), NONE)
        places[kept] = np.arange(len(kept))
        is_moved = np.zeros(len(kept), bool)
        return self._follow(self.centres[kept], is_moved, self.is_mean[kept], places[self.labels])

    def with_means(self, min_gain: float = 0.0) -> "Solution":
        """One step of Lloyd's iteration. A centre stays if moving would gain no more than that."""
        points, is_moved = self.points, ~self.is_mean
        means, weights = _means(points.rows, points.weights, self.labels, self.centres, is_moved)
        if points.order != 2:
            means[is_moved] = project(means[is_moved], points.order)
        if min_gain:
            _undo_small_moves(means, self.centres, min_gain / weights, points.order, is_moved)
        return self._follow(means, is_moved, np.ones_like(is_moved), self.labels)

    def with_exact_means(self) -> "Solution":
        return replace(self, is_mean=np.zeros_like(self.is_mean)).with_means()

    def _follow(self, centres: Floats, is_moved: Bools, is_mean: Bools, old: Ints) -> "Solution":
        """`old` are the points' labels so far, as places in `centres` or NONE."""
        points, moved = self.points, np.flatnonzero(is_moved)
        if 2 * len(moved) > len(centres):
            labels, costs, floors = points.assign(centres)
        else:
            labels, costs = _incumbents(old, self.costs, self.floors, is_moved)
            floors = self.floors.copy()
            if len(moved):
                _challenge(labels, costs, floors, moved, *points.assign(centres[moved], costs))
            if len(lost := np.flatnonzero(labels == NONE)):
                labels[lost], costs[lost], floors[lost] = points[lost].assign(centres)
        _note_changes(old, labels, is_mean)
        return Solution(points, centres, labels, costs, floors, is_mean)


@kernel
def _incumbents(old: Ints, costs: Floats, floors: Floats, is_moved: Bools) -> tuple[Ints, Floats]:
    """Among the centres that have stayed: each point's own and its cost, else NONE and a floor."""
    labels, ceilings = np.empty_like(old), np.empty_like(costs)
    for i in range(len(old)):
        has_stayed = old[i] != NONE and not is_moved[old[i]]
        labels[i], ceilings[i] = (old[i], costs[i]) if has_stayed else (NONE, floors[i])
    return labels, ceilings


@kernel
def _challenge(
    labels: Ints,
    costs: Floats,
    floors: Floats,
    moved: Ints,
    winners: Ints,
    new_costs: Floats,
    new_floors: Floats,
) -> None:
    for i in range(len(labels)):
        floors[i] = min(floors[i], new_floors[i])
        if winners[i] != NONE:
            floors[i] = min(floors[i], costs[i])
            labels[i], costs[i] = moved[winners[i]], new_costs[i]


@kernel
def _note_changes(old: Ints, new: Ints, is_mean: Bools) -> None:
    for i in range(len(old)):
        if old[i] != new[i]:
            is_mean[new[i]] = False
            if old[i] != NONE:
                is_mean[old[i]] = False


@kernel
def _means(
    rows: Floats, weights: Floats, labels: Ints, centres: Floats, is_due: Bools
) -> tuple[Floats, Floats]:
    """And the clusters' weights. Where one has no value for a feature, its centre stays."""
    # Summing differences leaves a centre exactly on its rows when they are all equal.
    shifts, totals = np.zeros_like(centres), np.zeros_like(centres)
    sizes = np.full(len(centres), 1e-100)
    for i in range(len(rows)):
        j, weight = labels[i], weights[i]
        if is_due[j]:
            sizes[j] += weight
            for f in range(rows.shape[1]):
                gap = rows[i, f] - centres[j, f]
                shifts[j, f] += weight * gap if gap == gap else 0.0
                totals[j, f] += weight if gap == gap else 0.0
    return centres + shifts / np.maximum(totals, 1e-300), sizes


@kernel
def _undo_small_moves(
    means: Floats, centres: Floats, limits: Floats, order: float, is_moved: Bools
) -> None:
    ones = np.ones(means.shape[1])
    for j in range(len(means)):
        if is_moved[j] and measure(means[j], centres[j], ones, order) <= limits[j]:
            is_moved[j] = False
            for f in range(len(ones)):
                means[j, f] = centres[j, f]
