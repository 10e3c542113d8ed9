"""The online k-means update (MacQueen, 1967), compiled.

Record by record: find the nearest centroid, report that distance, then move the centroid to the
mean of what it has been given. Centroids are held transposed, (d, k), for the search.
"""

import numpy as np

from processor.arrays import Floats, Ints
from processor.compiled import inlined, kernel
from processor.features.scale import MIN_COMPANY
from processor.model.distance import make_up_for_missing, measure
from processor.model.recipe import COSINE

# Cost must exceed the typical by this factor to add strain, so a steady stream adds none.
STRAIN_ALLOWANCE = 1.2


@kernel
def update(
    rows: Floats,  # (n, d)
    order: float,
    factors: Floats,  # (d,) the inverse of the scale
    base: Floats,  # (k, d) the generation's centroids
    base_weights: Floats,  # (k,)
    centroids: Floats,  # (d, k) changed
    totals: Floats,  # (2, k, d) of all shards; changed
    shard_totals: Floats,  # (2, k, d) changed
    fences: Floats,  # (k,)
    typical_cost: float,
    strain: float,
    strain_limit: float,
    stop_at_strain: float,
) -> tuple[Ints, Floats, Floats, float]:
    """Return labels, costs and surprises (cost over the typical) up to the stop, and the strain."""
    labels = np.empty(len(rows), np.int64)
    costs, surprises, scratch = np.empty(len(rows)), np.empty(len(rows)), np.empty(len(base))
    constant = np.flatnonzero(factors == 0)
    for i in range(len(rows)):
        row = rows[i]
        j, cost = find_nearest(row, centroids, factors, order, scratch)
        labels[i], costs[i], surprises[i] = j, cost, cost / typical_cost
        for flat in constant:
            if abs(row[flat] - base[j, flat]) > 0:  # with no scale, no cost shows it moving
                surprises[i] = np.inf

        if cost <= fences[j]:
            for f in range(len(row)):
                step = row[f] - base[j, f]
                weight, step = (1.0, step) if step == step else (0.0, 0.0)
                totals[0, j, f] += weight
                totals[1, j, f] += step
                shard_totals[0, j, f] += weight
                shard_totals[1, j, f] += step
            _place(j, centroids, base, base_weights, totals, order)

        excess = min(surprises[i] - STRAIN_ALLOWANCE, 1.01 * strain_limit / MIN_COMPANY)
        strain = max(0.0, strain + excess)
        if strain >= stop_at_strain:
            return labels[: i + 1], costs[: i + 1], surprises[: i + 1], strain
    return labels, costs, surprises, strain


@kernel
def update_textbook(
    rows: Floats,
    order: float,
    centroids: Floats,  # (d, k) changed
    totals: Floats,  # (2, k, d) from a base of zero; changed
    seen: int,
    rate: float,  # c, or 0 for the running mean
    delay: float,  # t0
) -> tuple[Ints, Floats]:
    """The first k records are the centroids. Record t, from 1, then moves one by c/(t0 + t)."""
    width, k = centroids.shape
    labels, costs = np.empty(len(rows), np.int64), np.zeros(len(rows))
    ones, scratch, base, base_weights = (
        np.ones(width),
        np.empty(k),
        np.zeros((k, width)),
        np.zeros(k),
    )
    for i in range(len(rows)):
        row, t = rows[i], seen + i + 1
        labels[i], costs[i] = (
            (t - 1, 0.0) if t <= k else find_nearest(row, centroids, ones, order, scratch)
        )
        weights, sums = totals[0, labels[i]], totals[1, labels[i]]
        for f in range(width):
            if np.isnan(row[f]):
                continue
            if rate and weights[f]:
                sums[f] += rate / (delay + t) * (row[f] - sums[f])
            else:
                weights[f] += 1.0
                sums[f] += row[f]
        _place(labels[i], centroids, base, base_weights, totals, order)
    return labels, costs


@kernel
def place_all(base: Floats, base_weights: Floats, totals: Floats, order: float) -> Floats:
    centroids = np.empty((base.shape[1], len(base)))
    for j in range(len(base)):
        _place(j, centroids, base, base_weights, totals, order)
    return centroids


@inlined
def find_nearest(
    row: Floats, centroids: Floats, factors: Floats, order: float, costs: Floats
) -> tuple[int, float]:
    measure(row, centroids, factors, order, costs)
    nearest, lowest, missing = 0, costs[0], 0
    for j in range(1, len(costs)):
        if costs[j] < lowest:
            nearest, lowest = j, costs[j]
    for f in range(len(row)):
        missing += row[f] != row[f]
    return nearest, make_up_for_missing(lowest, missing, len(row), order)


@inlined
def _place(
    j: int, centroids: Floats, base: Floats, base_weights: Floats, totals: Floats, order: float
) -> None:
    """A centroid follows from the totals alone, so a restored model continues bit for bit."""
    for f in range(base.shape[1]):
        weight = max(base_weights[j] + totals[0, j, f], 1e-300)
        centroids[f, j] = base[j, f] + totals[1, j, f] / weight
    if order == COSINE:
        squares = 0.0
        for f in range(base.shape[1]):
            squares += centroids[f, j] ** 2
        for f in range(base.shape[1]):
            centroids[f, j] *= 1 / np.sqrt(squares) if squares else 0.0
