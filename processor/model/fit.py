"""Batch k-means on a whole table."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

import numpy as np
from numpy.random import Generator

from processor.arrays import Floats
from processor.model import batch, choose_k
from processor.model.batch import Solution
from processor.model.points import Points

Start = Literal["search", "k-means++", "random"]

# A search learns nothing more from further rows; only the last Lloyd steps see them.
SEARCH_ROWS = 32_768
CURVE_ROWS = 8192
RESTARTS = 3


def iterations(
    points: Points, k: int, start: Start | Floats, max_iterations: int, random: Generator
) -> Iterator[Solution]:
    """Yield the start, then each step of Lloyd's iteration until it converges or hits the limit."""
    if not isinstance(start, str):
        solution = Solution(points, start)
    elif start == "random":
        drawn = random.choice(len(points.rows), min(k, len(points.rows)), replace=False)
        solution = Solution(points, np.nan_to_num(points.rows[drawn]))
    elif start == "k-means++":
        solution = batch.seed(points, k, random)
    elif start != "search":
        raise ValueError("the start is search, k-means++ or random")
    else:
        some = _at_most(max(SEARCH_ROWS, 128 * k), points, random)
        starts = (batch.settle(batch.seed(some, k, random)) for _ in range(RESTARTS))
        best = min((batch.improve(each, random) for each in starts), key=lambda found: found.cost)
        solution = batch.grow(Solution(points, best.centres), k, random)
    yield solution
    yield from islice(batch.lloyd(solution), max_iterations)


def wcss_curve(points: Points, max_k: int, random: Generator) -> Iterator[float]:
    """Yield the estimated cost of all points for each k, from a little over `max_k` down to 1."""
    some = _at_most(max(CURVE_ROWS, 128 * max_k), points, random)
    for solution in choose_k.descend(batch.seed(some, 1, random), max_k, random, thorough=True):
        # Measured on rows that it was not fitted to, the curve could rise, and bend by chance.
        yield solution.cost * len(points.rows) / len(some.rows)


def _at_most(count: int, points: Points, random: Generator) -> Points:
    if len(points.rows) <= count:
        return points
    return points[np.sort(random.choice(len(points.rows), count, replace=False))]
