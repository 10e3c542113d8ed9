"""How many clusters: the sharpest bend in WCSS against k, both on log scales.

Without groups that curve is close to a straight line. With them it falls steeply until each group
has a centre, and then flattens.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from processor.arrays import Floats
from processor.features.layout import Layout
from processor.model import background
from processor.model.batch import ROUGH_TOLERANCE, improve, resize, settle, shrink
from processor.model.solution import Solution

MAX_K = 64
SLOPES_AFTER = 3  # averaged, as any one is noisy
MAX_CLOSER_LOOKS = 3
CLEAR_BEND = 2.5  # a uniform square bends by about 2 at k=4
# Without clear groups: as many clusters as each cut WCSS by this much, within reason.
USEFUL_GAIN = 0.07
USEFUL_RANGE = (4, 12)
# How much better another k must look before a running model changes to it.
RELUCTANCE = 1.5

# For the curve without background fields, which is flat wherever a centre went to one of those:
FEW = USEFUL_RANGE[1] + SLOPES_AFTER
FLATTEST_WITHOUT_BACKGROUND = 0.4
FLOOR = 1e-3  # as a share of the WCSS at k=1
MAX_LEFT_IN_GROUPS, OWN_GROUPS = 0.1, 0.05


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


def choose(
    start: Solution, layout: Layout, max_k: int, current_k: int | None, random: Generator
) -> Solution:
    """A solution for the suggested k, found quickly."""
    curve = list(descend(start, max_k, random, thorough=False))[::-1]

    confirmed = {1, current_k}
    for looks_left in reversed(range(MAX_CLOSER_LOOKS + 1)):
        wcss = np.array([solution.cost for solution in curve])
        plain = suggest(wcss, current_k)
        if not looks_left and plain.k not in confirmed:  # the bend moves away from every look
            plain = _useful(wcss, current_k)
        suggestion = without_background(plain, curve[:FEW], layout, current_k)
        if not (looks_left and suggestion.is_clear) or suggestion.k in confirmed:
            break
        _look_closer(curve, suggestion.k, random)
        confirmed = {1, current_k, suggestion.k}
    return curve[suggestion.k - 1]


def _look_closer(curve: list[Solution], k: int, random: Generator) -> None:
    """Poor solutions just before k, or just after it, can pass for a bend there."""
    curve[k - 2] = improve(curve[k - 2], random)
    for size in range(k, min(k + SLOPES_AFTER, len(curve)) + 1):
        grown = resize(curve[size - 2], size, random)
        if len(grown.centres) == size and grown.cost < curve[size - 1].cost:
            curve[size - 1] = grown
    # Or an earlier look's better solution at k would make a step of its own.
    shrunk = settle(shrink(curve[k - 1], k - 1))
    curve[k - 2] = min(curve[k - 2], shrunk, key=lambda solution: solution.cost)


def without_background(
    plain: Suggestion, curve: Sequence[Solution], layout: Layout, current_k: int | None = None
) -> Suggestion:
    """Second thoughts about `plain`, from the solutions for k = 1 to FEW."""
    count, points = len(layout.numbers), curve[0].points
    if plain.k > len(curve) and not layout.categories:
        return plain
    kept = ~background.find(points, layout)
    if kept.all():
        return plain
    gaps = (points.rows - each.centres[each.labels] for each in curve)
    by_column = np.array([points.weights @ np.nan_to_num(each) ** 2 for each in gaps])
    if plain.k <= len(curve):  # a number that falls into groups of its own is no background
        kept[:count] |= (by_column[plain.k - 1] < OWN_GROUPS * by_column[0])[:count]
    if kept.all():
        return plain
    wcss = np.minimum.accumulate(by_column[:, kept].sum(axis=1))
    bends = _bends(np.maximum(wcss, FLOOR * wcss[0]), flattest=FLATTEST_WITHOUT_BACKGROUND)
    if not kept[count:].any():  # slicing one long cloud bends the curve too, but leaves more
        bends[wcss > MAX_LEFT_IN_GROUPS * wcss[0]] = 0
    if current_k and bends[current_k - 1 : current_k].sum() * RELUCTANCE > bends.max() >= 1:
        return Suggestion(current_k, is_clear=True)
    return Suggestion(int(bends.argmax()) + 1, True) if bends.max() >= CLEAR_BEND else plain


def suggest(wcss: Floats, current_k: int | None = None, max_k: int = MAX_K) -> Suggestion:
    """`wcss` is for k = 1, 2, ... With `current_k`, stay there unless the case is strong."""
    bends = _bends(wcss)[:max_k]
    best = int(bends.argmax()) + 1
    if bends.max() >= CLEAR_BEND:
        if current_k and bends[current_k - 1 : current_k].sum() * RELUCTANCE > bends.max():
            return Suggestion(current_k, is_clear=True)
        return Suggestion(best, is_clear=True)
    return _useful(wcss, current_k, max_k)


def _useful(wcss: Floats, current_k: int | None, max_k: int = MAX_K) -> Suggestion:
    is_worth_it = wcss[1:] < wcss[:-1] * (1 - USEFUL_GAIN)
    useful = int(np.clip(np.append(is_worth_it, False).argmin() + 1, *USEFUL_RANGE))
    if current_k and useful / RELUCTANCE <= current_k <= useful * RELUCTANCE**2:
        useful = current_k
    return Suggestion(min(useful, len(wcss), max_k), is_clear=False)


def _bends(wcss: Floats, flattest: float = 1e-3) -> Floats:
    """For each k, how many times steeper the curve is just before it than after."""
    bends = np.zeros(len(wcss))
    if wcss[-1] <= 1e-12 * wcss[0]:  # every distinct point has a centre
        distinct = int((wcss <= 1e-12 * wcss[0]).argmax()) + 1
        # Many distinct points, as the combinations of categories are, may still form groups.
        if distinct > USEFUL_RANGE[1]:
            bends[: distinct // 2] = _bends(wcss[: distinct // 2])
        bends[distinct - 1] = np.inf if bends.max() < CLEAR_BEND else 0
        return bends
    heights, positions = np.log(wcss), np.log(np.arange(1, len(wcss) + 1))
    for at in range(1, len(wcss) - 1):
        end = min(at + SLOPES_AFTER, len(wcss) - 1)
        # One slope after is too few, unless the whole curve is that short.
        if end - at == SLOPES_AFTER or len(wcss) <= 4 * SLOPES_AFTER:
            before = (heights[at - 1] - heights[at]) / (positions[at] - positions[at - 1])
            after = (heights[at] - heights[end]) / (positions[end] - positions[at])
            bends[at] = before / max(after, flattest)
    return bends
