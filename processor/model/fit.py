"""Batch k-means on a whole table."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal

import numpy as np
from numpy.random import Generator

from processor.arrays import Floats
from processor.features.layout import Layout
from processor.model import batch, choose_k, repair
from processor.model.choose_k import Suggestion
from processor.model.model import Snapshot
from processor.model.points import Points
from processor.model.recipe import Recipe
from processor.model.solution import Solution
from processor.model.space import Space

Start = Literal["search", "k-means++", "random"]

# A search learns nothing more from further rows; only the last Lloyd steps see them.
SEARCH_ROWS = 32_768
CURVE_ROWS = 8192
RESTARTS, SAME_COST = 3, 1e-4


def iterations(
    points: Points, k: int, start: Start | Floats, max_iterations: int, random: Generator
) -> Iterator[Solution]:
    """Yield the start, then each step of Lloyd's iteration until it converges or hits the limit."""
    if not isinstance(start, str):
        solution = Solution.of(points, start)
    elif start == "random":
        drawn = random.choice(len(points.rows), min(k, len(points.rows)), replace=False)
        solution = Solution.of(points, np.nan_to_num(points.rows[drawn]))
    elif start == "k-means++":
        solution = batch.seed(points, k, random)
    elif start != "search":
        raise ValueError("the start is search, k-means++ or random")
    else:
        some = _at_most(max(SEARCH_ROWS, 128 * k), points, random)
        best = _search(some, k, random)
        solution = batch.grow(Solution.of(points, best.centres), k, random)
    yield solution
    yield from islice(batch.lloyd(solution), max_iterations)


def as_model(found: Solution, space: Space, layout: Layout, recipe: Recipe) -> Snapshot:
    generation = repair.first_generation(found, space, layout, recipe)
    counts, costs = found.by_cluster().astype(np.int64), found.by_cluster(found.costs)
    return Snapshot(generation, generation.ids, generation.centroids, counts, costs)


def _search(points: Points, k: int, random: Generator) -> Solution:
    """The best of a few improved starts. It ends early when a second start finds the same."""
    best = batch.improve(batch.settle(batch.seed(points, k, random)), random)
    for _ in range(RESTARTS - 1):
        found = batch.settle(batch.seed(points, k, random))
        if not math.isclose(found.cost, best.cost, rel_tol=SAME_COST):
            found = batch.improve(found, random)
        if math.isclose(found.cost, best.cost, rel_tol=SAME_COST):
            break
        best = min(best, found, key=lambda solution: solution.cost)
    return best


def elbow(
    points: Points,
    layout: Layout,
    max_k: int,
    random: Generator,
    report: Callable[[float], None] = lambda share_done: None,
) -> tuple[Floats, Suggestion]:
    """The estimated cost of all points for k = 1 to `max_k`."""
    some = _at_most(max(CURVE_ROWS, 128 * max_k), points, random)
    costs, smallest = [], deque[Solution](maxlen=choose_k.FEW)
    for each in choose_k.descend(batch.seed(some, 1, random), max_k, random, thorough=True):
        # Measured on rows that it was not fitted to, the curve could rise, and bend by chance.
        costs.append(each.cost * len(points.rows) / len(some.rows))
        smallest.appendleft(each)
        report(len(costs) / (len(costs) + len(each.centres) - 1))
    wcss = np.array(costs[::-1])
    plain = choose_k.suggest(wcss, max_k=max_k)
    second = choose_k.without_background(plain, smallest, layout)
    return wcss[:max_k], second if second.k <= max_k else plain


def _at_most(count: int, points: Points, random: Generator) -> Points:
    if len(points.rows) <= count:
        return points
    return points[np.sort(random.choice(len(points.rows), count, replace=False))]
