"""The online k-means update (MacQueen, 1967), compiled.

Record by record: find the nearest centroid, report that distance, then move the centroid to
the mean of everything it has been given.
"""

import numpy as np
from numba import njit

from processor.arrays import Floats, Ints


@njit(cache=True, nogil=True, error_model="numpy")
def update(
    rows: Floats,  # (n, d)
    inverse_scale: Floats,  # (d,)
    base: Floats,  # (k, d) the generation's centroids
    centroids: Floats,  # (d, k) transposed, so that the search runs on vector instructions
    weights: Floats,  # (k,) of the base and all shards
    sums: Floats,  # (k, d) of all shards
    shard_weights: Floats,  # (k,)
    shard_sums: Floats,  # (k, d)
) -> tuple[Ints, Floats]:
    """Return each row's nearest centroid and squared distance. Changes the last five arrays."""
    width, k = centroids.shape
    labels = np.empty(len(rows), np.int64)
    costs = np.empty(len(rows))
    squared = np.empty(k)
    for i in range(len(rows)):
        squared[:] = 0.0
        for f in range(width):
            value, factor = rows[i, f], inverse_scale[f]
            for j in range(k):
                gap = (value - centroids[f, j]) * factor
                squared[j] += gap * gap
        nearest = squared.argmin()
        labels[i], costs[i] = nearest, squared[nearest]

        weights[nearest] += 1.0
        shard_weights[nearest] += 1.0
        for f in range(width):
            step = rows[i, f] - base[nearest, f]
            sums[nearest, f] += step
            shard_sums[nearest, f] += step
            # Derived from the totals alone, so a restored model continues bit for bit.
            centroids[f, nearest] = base[nearest, f] + sums[nearest, f] / weights[nearest]
    return labels, costs
