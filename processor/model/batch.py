"""Batch k-means on weighted points: the one solver behind warm-up, repair, `fit` and `elbow`.

Greedy k-means++ (Arthur and Vassilvitskii, 2007) adds centres and Lloyd's iteration settles them.
The search leaves local optima by adding a few centres and then dropping the least useful, after
Fritzke's "Breathing K-Means" (2020).
"""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.random import Generator

from processor.arrays import Floats, Ints
from processor.features.scale import MIN_COMPANY
from processor.model.distance import project
from processor.model.points import Points
from processor.model.solution import Solution

SEARCH_DEPTH = 5  # how many centres the search adds and drops at first
SPLIT_STEP = 0.15  # of the way from a mean to one of its points
MAX_SEARCH_ROUNDS = 40
MAX_SETTLING_STEPS = 50
# A step that gains a smaller share of the cost is the last.
TOLERANCE, ROUGH_TOLERANCE = 3e-4, 2e-3


def lloyd(solution: Solution, min_gain: float = 0.0) -> Iterator[Solution]:
    """Yield each step of Lloyd's iteration, until no centre moves."""
    while True:
        yield (solution := solution.with_means(min_gain))
        if solution.is_mean.all():
            return


def settle(solution: Solution, tolerance: float = TOLERANCE) -> Solution:
    """Run Lloyd's iteration while it is worth it."""
    # Leaving the centres that hardly move makes a step far cheaper.
    min_gain = tolerance * solution.cost / len(solution.centres) / 2
    for step in islice(lloyd(solution, min_gain), MAX_SETTLING_STEPS):
        previous, solution = solution, step
        if solution.cost > previous.cost * (1 - tolerance):
            break
    return solution


def seed(points: Points, k: int, random: Generator) -> Solution:
    first = _draw(points.weights, 1, random)
    return grow(Solution.of(points, np.nan_to_num(points.rows[first])), k, random, splits=False)


def grow(solution: Solution, k: int, random: Generator, splits: bool = True) -> Solution:
    """Add centres where cost is high, up to k; fewer if no point is left to cover.

    In many dimensions a mean is nearer to every point than any other point is, so a centre put
    on a point would win only that one. With `splits`, one may go just off a mean instead.
    """
    points, costs, added = solution.points, solution.costs, []
    for _ in range(k - len(solution.centres)):
        if not (costs > 0).any():
            break
        drawn = _draw(costs * points.weights, 2 + int(math.log(k)), random)
        candidates = np.nan_to_num(points.rows[drawn])
        if splits:
            candidates = np.vstack([candidates, _nudged(solution, drawn)])
        outcomes = points.costs_from(candidates, costs)
        best = np.einsum("ji,i", outcomes, points.weights).argmin()
        added.append(candidates[best])
        costs = outcomes[best]
    return solution.with_added(np.array(added)) if added else solution


def shrink(solution: Solution, k: int) -> Solution:
    """Drop the centres whose points would lose least by moving to their runner-up, down to k."""
    while (surplus := len(solution.centres) - k) > 0:
        neighbours, _ = solution.neighbours()
        dropped: list[int] = []
        spared: set[int] = set()
        for centre in solution.least_useful(2 * surplus - 1).tolist():
            if centre not in spared and len(dropped) < surplus:
                dropped.append(centre)
                # Close neighbours each look useless only while the other is there.
                spared.add(neighbours[centre])
        solution = solution.with_only(np.delete(np.arange(len(solution.centres)), dropped))
    return solution


def resize(solution: Solution, k: int, random: Generator) -> Solution:
    """k settled centres, or as many as have points."""
    return _without_empty(settle(shrink(grow(_without_empty(solution), k, random), k)))


def swap(solution: Solution, count: int, random: Generator) -> Solution:
    """Add some centres, then drop as many."""
    k = len(solution.centres)
    return settle(shrink(settle(grow(solution, k + count, random), ROUGH_TOLERANCE), k))


def improve(solution: Solution, random: Generator, depth: int = SEARCH_DEPTH) -> Solution:
    """Swap centres while that helps, one fewer after each failure."""
    solution = _without_starved(solution, random)
    for _ in range(MAX_SEARCH_ROUNDS):
        if not depth or len(solution.centres) == 1:
            break
        trial = swap(solution, depth, random)
        if trial.cost < solution.cost * (1 - 3 * TOLERANCE):
            solution = trial
        else:
            depth -= 1
    return solution


def _without_starved(solution: Solution, random: Generator) -> Solution:
    """In many dimensions, centres that began on a point win no other. Move them all at once."""
    for _ in range(MAX_SEARCH_ROUNDS):
        sizes = np.bincount(solution.labels, minlength=len(solution.centres))
        fed = np.flatnonzero(sizes >= min(MIN_COMPANY, sizes.mean() / 4))
        if len(fed) == len(sizes):
            break
        rest = solution.with_only(fed)
        drawn = np.unique(_draw(rest.costs * rest.points.weights, len(sizes) - len(fed), random))
        trial = resize(rest.with_added(_nudged(rest, drawn)), len(sizes), random)
        if trial.cost > solution.cost * (1 - 3 * TOLERANCE):
            break
        solution = trial
    return solution


def _nudged(solution: Solution, rows: Ints) -> Floats:
    """These rows' centres, each moved a little towards its row."""
    owners, points = solution.centres[solution.labels[rows]], solution.points
    return project(owners + SPLIT_STEP * (np.nan_to_num(points.rows[rows]) - owners), points.order)


def _without_empty(solution: Solution) -> Solution:
    occupied = solution.by_cluster() > 0
    return solution if occupied.all() else solution.with_only(np.flatnonzero(occupied))


def _draw(chances: Floats, count: int, random: Generator) -> Ints:
    cumulative = chances.cumsum()
    drawn: Ints = cumulative[:-1].searchsorted(random.random(count) * cumulative[-1], side="right")
    return drawn
