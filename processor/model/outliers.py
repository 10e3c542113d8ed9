"""Lone wild readings, which must not shape the model, and the fences that flag them."""

import numpy as np

from processor.arrays import Bools, Floats
from processor.features.scale import MIN_COMPANY, resample, tail_share
from processor.model.points import Points
from processor.model.solution import Solution

ANCHORS = 32
COSTS_AT_ONCE = 2**22
WILD_DISTANCE = 4.0  # times the distance within which nearly all points find anchors
WIDE_REGIME = 0.1  # far points are near each other within this share of their remoteness
FENCE_DEVIATIONS = 6.0
# With fewer points for each cluster, nothing can be called unusual.
MIN_POINTS_FOR_FENCES = 10


def find_wild(points: Points) -> Bools:
    """Points far from the bulk, with too few others near them to be a regime."""
    wild = np.zeros(len(points.rows), bool)
    trim = tail_share(points.weights)
    if not trim:
        return wild
    # The runner-up, since an anchor is its own nearest.
    anchors = _anchors(points)
    remoteness = points.assign(anchors, barred=points.assign(anchors).labels).costs
    usual = np.quantile(remoteness[resample(points.weights)], 1 - trim)
    reach = WILD_DISTANCE**2 * usual
    suspects = np.flatnonzero(remoteness > reach)
    size = 1 + COSTS_AT_ONCE // len(wild)
    for start in range(0, len(suspects), size):
        block = suspects[start : start + size]
        reaches = np.maximum(reach, remoteness[block] * WIDE_REGIME**2)
        costs = points.costs_from(np.nan_to_num(points.rows[block]), reaches.max())
        wild[block] = (costs < reaches[:, None]).sum(axis=1) < MIN_COMPANY
    return wild


def _anchors(points: Points) -> Floats:
    """Rows from all over the bulk, none of them wild itself."""
    anchors = np.nan_to_num(points.rows[np.unique(resample(points.weights, ANCHORS))])
    costs = np.sort(points[np.unique(resample(points.weights))].costs_from(anchors))
    loneliness = costs[:, MIN_COMPANY - 1]
    is_tame = loneliness <= WILD_DISTANCE**2 * np.quantile(loneliness, 0.8)
    tame: Floats = anchors[is_tame]
    return tame


def typical_cost(solution: Solution) -> float:
    """The mean cost, kept above rounding error."""
    weight = solution.points.weights.sum()
    return float(max(solution.cost / weight, 1e-18 * (solution.centres**2).sum(), 1e-200))


def fences(solution: Solution) -> Floats:
    """For each cluster, the cost past which a record is an outlier."""
    weights, k = solution.points.weights, len(solution.centres)
    if len(weights) < MIN_POINTS_FOR_FENCES * k:
        return np.full(k, np.inf)
    # Wide clusters get wide fences, but a tight one must not make ordinary noise an outlier.
    spreads = np.maximum(solution.spreads(), typical_cost(solution) / 2)
    relative = np.sqrt(solution.costs / spreads[solution.labels])
    mean = np.average(relative, weights=weights)
    deviation = np.sqrt(np.average((relative - mean) ** 2, weights=weights))
    limits: Floats = spreads * max(mean + FENCE_DEVIATIONS * deviation, 1.5) ** 2
    return limits
