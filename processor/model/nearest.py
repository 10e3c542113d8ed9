"""The nearest centre, found exactly without measuring most of the others.

One float32 matrix product gives a lower bound on the cost of each row at each centre. Only a
centre whose bound is below the best cost so far is then measured. A centre that has moved since
the product has its bound lowered by as much, so the online update can use one for many rows.
"""

from typing import NamedTuple

import numpy as np

from processor.arrays import Floats, Ints, Singles
from processor.compiled import inlined, kernel, summing
from processor.model.distance import measure, share_of_euclidean

NONE = -1
# Squares outside this range would overflow or vanish in float32.
TINY, HUGE = 1e-30, 1e30
BOUNDS_AT_ONCE = 2**17  # few enough to stay in the processor's cache
# With fewer rows, or fewer values in all the centres, it is quicker to measure everything.
MIN_ROWS, MIN_CENTRE_VALUES = 4, 16


class Shortlist(NamedTuple):
    bounds: Singles  # (k, n)
    guesses: Ints  # (n,) the centre with the lowest bound
    others: Singles  # (n,) the lowest bound of the other centres


def rows_at_once(k: int) -> int:
    # Were it a power of two, a row's bounds would all compete for one line of the cache.
    return 16 + min(max(BOUNDS_AT_ONCE // k // 32 * 32, 512), 4096)


def shortlist(rows: Floats, centres: Floats, factors: Floats, order: float) -> Shortlist:
    """For rows (n, d) and centres (k, d) in the input's units."""
    if len(rows) < MIN_ROWS or centres.size < MIN_CENTRE_VALUES:
        return Shortlist(*_no_bounds(len(centres), len(rows)))
    left, right = _both_sides(rows, centres, factors, order)
    return Shortlist(*rank(left @ right.T))


@kernel
def _no_bounds(k: int, count: int) -> tuple[Singles, Ints, Singles]:
    bounds = np.full((k, count), -1, np.float32)
    return bounds, np.zeros(count, np.int64), bounds[0]


@kernel
def _both_sides(
    rows: Floats, centres: Floats, factors: Floats, order: float
) -> tuple[Singles, Singles]:
    origin = centres.sum(axis=0) / len(centres)
    return narrow(centres, origin, factors, order, True), narrow(
        rows, origin, factors, order, False
    )


@kernel
def narrow(
    rows: Floats, origin: Floats, factors: Floats, order: float, are_centres: bool
) -> Singles:
    """(n, d + 2), so that a centre times a row is |x|² - 2 x·c + |c|², less any rounding error.

    For a row with a missing value, or one out of float32's range, the products are below zero.
    """
    count, width = rows.shape
    narrowed = np.empty((count, width + 2), np.float32)
    stretch = factors * np.sqrt(share_of_euclidean(order, width))
    safe_share = 1 - (width + 8) * 2.0**-22
    for i in range(count):
        out = narrowed[i]
        squares = _centre(rows[i], origin, stretch, -2.0 if are_centres else 1.0, out)
        own, one = safe_share * squares - TINY, 1.0
        if not squares < HUGE:
            out[:], own, one = 0.0, -1.0, 0.0
        out[width], out[width + 1] = (one, own) if are_centres else (own, one)
    return narrowed


@summing
def _centre(row: Floats, origin: Floats, stretch: Floats, sign: float, out: Singles) -> float:
    squares = 0.0
    for f in range(len(row)):
        value = (row[f] - origin[f]) * stretch[f]
        squares += value * value
        out[f] = sign * value
    return squares


@kernel
def rank(bounds: Singles) -> tuple[Singles, Ints, Singles]:
    """The parts of a Shortlist."""
    count = bounds.shape[1]
    guesses, lowest = np.zeros(count, np.int32), bounds[0].copy()
    others = np.full(count, np.inf, np.float32)
    for j in range(1, len(bounds)):
        column, label = bounds[j], np.int32(j)
        for i in range(count):
            bound, low, other = column[i], lowest[i], others[i]
            higher = low if bound < low else bound
            others[i] = higher if higher < other else other
            guesses[i] = label if bound < low else guesses[i]
            lowest[i] = bound if bound < low else low
    return bounds, guesses.astype(np.int64), others


@inlined
def find(
    row: Floats,
    centres: Floats,
    factors: Floats,
    order: float,
    bounds: Singles,  # (k,) this row's
    guess: int,
    others: float,
    moves: Floats,  # (k,) each centre's Euclidean distance from where its bounds were taken
    longest_move: float,
    ceiling: float,
) -> tuple[int, float, float]:
    """The first nearest centre, its cost, and a floor under the costs at all the others.

    If none costs less than the ceiling: NONE, the ceiling, and a floor under them all.
    """
    nearest, lowest, reach, floor = NONE, ceiling, np.sqrt(ceiling), np.inf
    for turn in range(-1, len(centres)):
        if turn == guess:
            continue
        j = guess if turn < 0 else turn
        cost = 1.0 * bounds[j]
        if cost < (reach + moves[j]) ** 2:
            cost = measure(row, centres[j], factors, order)
            if cost < lowest or (cost == lowest and j < nearest):
                beaten = np.inf if nearest == NONE else lowest
                nearest, lowest, reach, cost = j, cost, np.sqrt(cost), beaten
        floor = min(floor, cost)
        if turn < 0 and others >= (reach + longest_move) ** 2:
            return nearest, lowest, min(floor, others)
    return nearest, lowest, floor


@kernel
def find_each(
    rows: Floats,
    centres: Floats,
    factors: Floats,
    order: float,
    bounds: Singles,
    guesses: Ints,
    others: Singles,
    ceilings: Floats,
) -> tuple[Ints, Floats, Floats]:
    """`find` for centres that stay where they are."""
    labels, costs = np.empty(len(rows), np.int64), np.empty(len(rows))
    floors, moves = np.empty(len(rows)), np.zeros(len(centres))
    for i in range(len(rows)):
        labels[i], costs[i], floors[i] = find(
            rows[i],
            centres,
            factors,
            order,
            bounds[:, i],
            guesses[i],
            others[i],
            moves,
            0.0,
            ceilings[i],
        )
    return labels, costs, floors
