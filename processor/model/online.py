"""The online k-means update (MacQueen, 1967), compiled.

Record by record: find the nearest centroid, report that distance, then move the centroid to the
mean of what it has been given.
"""

import numpy as np

from processor.arrays import Floats, Ints, Singles
from processor.compiled import inlined, kernel, summing
from processor.features.scale import MIN_COMPANY
from processor.model import nearest
from processor.model.distance import measure, to_unit_length
from processor.model.recipe import COSINE

# Cost must exceed the typical by this factor to add strain, so a steady stream adds none.
STRAIN_ALLOWANCE = 1.2


@inlined
def update(
    rows: Floats,  # (n, d)
    centroids: Floats,  # (k, d) changed
    factors: Floats,  # (d,) the inverse of the scale
    order: float,
    bounds: Singles,  # these three are the shortlist of the four above
    guesses: Ints,  # changed to the labels
    others: Singles,
    base: Floats,  # (k, d) the generation's centroids
    base_weights: Floats,  # (k,)
    totals: Floats,  # (2, k, d) of all shards; changed
    shard_totals: Floats,  # (2, k, d) changed
    fences: Floats,  # (k,)
    typical_cost: float,
    strain: float,
    strain_limit: float,
    stop_at_strain: float,
    costs: Floats,  # (n,) filled
    surprises: Floats,  # (n,) filled with cost over the typical
    scratch: Floats,  # (k + d,) of zeros
) -> tuple[int, float]:
    """Returns how many rows it took before the stop, and the strain then."""
    moves, placed, longest_move = scratch[: len(base)], scratch[len(base) :], 0.0
    has_constant, max_excess = False, 1.01 * strain_limit / MIN_COMPANY
    for factor in factors:
        has_constant |= factor == 0
    for i in range(len(rows)):
        row, hints = rows[i], (bounds[:, i], guesses[i], others[i], moves, longest_move, np.inf)
        j, cost, _ = nearest.find(row, centroids, factors, order, *hints)
        guesses[i], costs[i], surprises[i] = j, cost, cost / typical_cost
        for f in range(len(row) if has_constant else 0):
            if not factors[f] and abs(row[f] - base[j, f]) > 0:  # no cost shows it moving
                surprises[i] = np.inf

        if cost <= fences[j]:
            _add(row, base[j], totals[0, j], totals[1, j])
            _add(row, base[j], shard_totals[0, j], shard_totals[1, j])
            _place(base[j], base_weights[j], totals[0, j], totals[1, j], order, placed)
            moves[j] += _move(centroids[j], placed, factors)
            longest_move = max(longest_move, moves[j])

        strain = max(0.0, strain + min(surprises[i] - STRAIN_ALLOWANCE, max_excess))
        if strain >= stop_at_strain:
            return i + 1, strain
    return len(rows), strain


@kernel
def update_textbook(
    rows: Floats,
    order: float,
    centroids: Floats,  # (k, d) changed
    totals: Floats,  # (2, k, d) from a base of zero; changed
    seen: int,
    rate: float,  # c, or 0 for the running mean
    delay: float,  # t0
) -> tuple[Ints, Floats]:
    """The first k records are the centroids. Record t, from 1, then moves one by c/(t0 + t)."""
    k, width = centroids.shape
    labels, costs = np.empty(len(rows), np.int64), np.zeros(len(rows))
    ones, zeros = np.ones(width), np.zeros(width)
    for i in range(len(rows)):
        row, t = rows[i], seen + i + 1
        labels[i], costs[i] = (t - 1, 0.0) if t <= k else (0, np.inf)
        for j in range(k if t > k else 0):
            cost = measure(row, centroids[j], ones, order)
            if cost < costs[i]:
                labels[i], costs[i] = j, cost
        weights, sums = totals[0, labels[i]], totals[1, labels[i]]
        for f in range(width):
            if np.isnan(row[f]):
                continue
            if rate and weights[f]:
                sums[f] += rate / (delay + t) * (row[f] - sums[f])
            else:
                weights[f] += 1.0
                sums[f] += row[f]
        _place(zeros, 0.0, weights, sums, order, centroids[labels[i]])
    return labels, costs


@kernel
def place_all(base: Floats, base_weights: Floats, totals: Floats, order: float) -> Floats:
    centroids = np.empty_like(base)
    for j in range(len(base)):
        _place(base[j], base_weights[j], totals[0, j], totals[1, j], order, centroids[j])
    return centroids


@inlined
def _add(row: Floats, base: Floats, weights: Floats, sums: Floats) -> None:
    for f in range(len(row)):
        step = row[f] - base[f]
        weights[f] += 1.0 if step == step else 0.0
        sums[f] += step if step == step else 0.0


@inlined
def _place(
    base: Floats, base_weight: float, weights: Floats, sums: Floats, order: float, centroid: Floats
) -> None:
    """A centroid follows from the totals alone, so a restored model continues bit for bit."""
    for f in range(len(base)):
        centroid[f] = base[f] + sums[f] / max(base_weight + weights[f], 1e-300)
    if order == COSINE:
        to_unit_length(centroid, centroid)


@summing
def _move(centroid: Floats, target: Floats, factors: Floats) -> float:
    """Returns how far."""
    squares = 0.0
    for f in range(len(centroid)):
        squares += ((target[f] - centroid[f]) * factors[f]) ** 2
        centroid[f] = target[f]
    return float(np.sqrt(squares))
