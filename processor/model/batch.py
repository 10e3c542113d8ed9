"""Batch k-means on rows that are already scaled.

Greedy k-means++ (Arthur and Vassilvitskii, 2007) chooses the start, and Lloyd's iteration
refines it.
"""

import math

import numpy as np
from numba import njit

from processor.arrays import Floats, Ints

MAX_ITERATIONS = 30


@njit(cache=True, nogil=True)
def assign(rows: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest centre, and its squared distance."""
    columns = np.ascontiguousarray(centres.T)
    labels = np.empty(len(rows), np.int64)
    costs = np.empty(len(rows))
    squared = np.empty(len(centres))
    for i in range(len(rows)):
        squared[:] = 0.0
        for f in range(rows.shape[1]):
            for j in range(len(centres)):
                squared[j] += (rows[i, f] - columns[f, j]) ** 2
        labels[i] = squared.argmin()
        costs[i] = squared[labels[i]]
    return labels, costs


def seed_centres(rows: Floats, k: int, random: np.random.Generator) -> Floats:
    """Up to k well-spread rows; fewer if there are not that many distinct ones."""
    chosen = [int(random.integers(len(rows)))]
    costs = assign(rows, rows[chosen])[1]
    while len(chosen) < k and costs.any():
        candidates = random.choice(len(rows), 2 + int(math.log(k)), p=costs / costs.sum())
        outcomes = [np.minimum(costs, assign(rows, rows[[row]])[1]) for row in candidates]
        best = int(np.argmin([outcome.sum() for outcome in outcomes]))
        chosen.append(int(candidates[best]))
        costs = outcomes[best]
    return rows[chosen]


def lloyd(rows: Floats, centres: Floats) -> Floats:
    """Move each centre to the mean of its rows until none moves."""
    for _ in range(MAX_ITERATIONS):
        labels, _ = assign(rows, centres)
        sizes = np.bincount(labels, minlength=len(centres))
        sums = np.zeros_like(centres)
        np.add.at(sums, labels, rows)
        moved = np.divide(sums, sizes[:, None], out=centres.copy(), where=sizes[:, None] > 0)
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres
