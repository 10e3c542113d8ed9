"""How many clusters: the sharpest bend in WCSS against k, both on log scales.

Without groups that curve is close to a straight line. With them it falls steeply until each group
has a centre, and then flattens.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from processor.arrays import Floats
from processor.model.batch import ROUGH_TOLERANCE, Solution, improve, resize, settle, shrink

MAX_K = 64
SLOPES_AFTER = 3  # averaged, as any one is noisy
CLEAR_BEND = 2.5  # a uniform square bends by about 2 at k=4
# Without clear groups: as many clusters as each cut WCSS by this much, within reason.
USEFUL_GAIN = 0.07
USEFUL_RANGE = (4, 12)
# How much better another k must look before a running model changes to it.
RELUCTANCE = 1.5


@dataclass(frozen=True)
class Suggestion:
    k: int
    is_clear: bool


def descend(start: Solution, max_k: int, random: Generator, thorough: bool) -> Iterator[Solution]:
    """Yield a solution for each k, from a little over `max_k` down to 1.

    Coming from above, no group is ever missed, so each step is cheap.
    """
    # With hardly more points than centres, WCSS collapses whatever the data.
    top = max(1, min(max_k + SLOPES_AFTER, len(start.labels) * 2 // 3))
    solution = resize(start, top, random)
    while True:
        yield (solution := improve(solution, random) if thorough else solution)
        if len(solution.centres) == 1:
            return
        solution = settle(shrink(solution, len(solution.centres) - 1), ROUGH_TOLERANCE)


def choose(start: Solution, max_k: int, current_k: int | None, random: Generator) -> Solution:
    """A solution for the suggested k, found quickly."""
    curve = list(descend(start, max_k, random, thorough=False))[::-1]
    suggestion = suggest(np.array([solution.cost for solution in curve]), current_k)
    if suggestion.is_clear and 1 < suggestion.k != current_k:
        # A poor solution just before k can pass for a bend.
        curve[suggestion.k - 2] = improve(curve[suggestion.k - 2], random)
        suggestion = suggest(np.array([solution.cost for solution in curve]), current_k)
    return curve[suggestion.k - 1]


def suggest(wcss: Floats, current_k: int | None = None, max_k: int = MAX_K) -> Suggestion:
    """`wcss` is for k = 1, 2, ... With `current_k`, stay there unless the case is strong."""
    bends = _bends(wcss)[:max_k]
    best = int(bends.argmax()) + 1
    if bends.max() >= CLEAR_BEND:
        if current_k and bends[current_k - 1 : current_k].sum() * RELUCTANCE > bends.max():
            return Suggestion(current_k, is_clear=True)
        return Suggestion(best, is_clear=True)

    is_worth_it = wcss[1:] < wcss[:-1] * (1 - USEFUL_GAIN)
    useful = int(np.clip(np.append(is_worth_it, False).argmin() + 1, *USEFUL_RANGE))
    if current_k and useful / RELUCTANCE <= current_k <= useful * RELUCTANCE**2:
        useful = current_k
    return Suggestion(min(useful, len(bends)), is_clear=False)


def _bends(wcss: Floats) -> Floats:
    """For each k, how many times steeper the curve is just before it than after."""
    bends = np.zeros(len(wcss))
    if wcss[-1] <= 1e-12 * wcss[0]:  # every distinct point has a centre
        bends[(wcss <= 1e-12 * wcss[0]).argmax()] = np.inf
        return bends
    heights, positions = np.log(wcss), np.log(np.arange(1, len(wcss) + 1))
    for at in range(1, len(wcss) - 1):
        end = min(at + SLOPES_AFTER, len(wcss) - 1)
        # One slope after is too few, unless the whole curve is that short.
        if end - at == SLOPES_AFTER or len(wcss) <= 4 * SLOPES_AFTER:
            before = (heights[at - 1] - heights[at]) / (positions[at] - positions[at - 1])
            after = (heights[at] - heights[end]) / (positions[end] - positions[at])
            bends[at] = before / max(after, 1e-3)
    return bends
