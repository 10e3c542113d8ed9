"""Weighted rows, laid out to be measured against centres many times over."""

import numpy as np

from processor.arrays import Bools, Floats, Ints
from processor.compiled import kernel
from processor.model.distance import make_up_for_missing, measure

BLOCK_ROWS = 256  # few enough to stay in the processor's nearest cache


class Points:
    """`rows` (n, d) are already scaled, with NaN where a value is missing."""

    def __init__(self, rows: Floats, order: float, weights: Floats | None = None) -> None:
        self.rows, self.order = rows, order
        self.weights = np.ones(len(rows)) if weights is None else weights
        self._blocks, self._missing = _transpose(rows)

    def __getitem__(self, chosen: Bools | Ints) -> "Points":
        return Points(self.rows[chosen], self.order, self.weights[chosen])

    def costs_from(self, centres: Floats) -> Floats:
        """(k, n)"""
        return _pairwise(self._blocks, self._missing, centres, self.order)

    def assign(self, centres: Floats) -> tuple[Ints, Floats, Floats]:
        """Each row's nearest centre, its cost there, and its cost at the runner-up."""
        return _assign(self._blocks, self._missing, centres, self.order)


@kernel
def _transpose(rows: Floats) -> tuple[Floats, Ints]:
    """Blocks (b, d, rows in a block), and each row's count of missing values."""
    size = max(1, min(BLOCK_ROWS, len(rows)))
    blocks = np.zeros((-(-len(rows) // size), rows.shape[1], size))
    missing = np.zeros(len(rows), np.int64)
    for i in range(len(rows)):
        block, at = divmod(i, size)
        for f in range(rows.shape[1]):
            blocks[block, f, at] = rows[i, f]
            missing[i] += rows[i, f] != rows[i, f]
    return blocks, missing


@kernel
def _pairwise(blocks: Floats, missing: Ints, centres: Floats, order: float) -> Floats:
    _, width, size = blocks.shape
    costs, scratch, ones = np.empty((len(centres), len(missing))), np.empty(size), np.ones(width)
    for block in range(len(blocks)):
        rows = slice(block * size, (block + 1) * size)
        for j in range(len(centres)):
            measure(centres[j], blocks[block], ones, order, scratch)
            out, absent = costs[j, rows], missing[rows]
            for i in range(len(out)):
                out[i] = make_up_for_missing(scratch[i], absent[i], width, order)
    return costs


@kernel
def _assign(
    blocks: Floats, missing: Ints, centres: Floats, order: float
) -> tuple[Ints, Floats, Floats]:
    count, width, size = blocks.shape
    labels = np.zeros(count * size, np.int64)
    best, second = np.full(count * size, np.inf), np.full(count * size, np.inf)
    costs, ones = np.empty(size), np.ones(width)
    for block in range(count):
        rows = slice(block * size, (block + 1) * size)
        label, low, next_low = labels[rows], best[rows], second[rows]
        for j in range(len(centres)):
            measure(centres[j], blocks[block], ones, order, costs)
            for i in range(size):
                cost, lowest = costs[i], low[i]
                next_low[i] = min(next_low[i], max(cost, lowest))
                label[i] = j if cost < lowest else label[i]
                low[i] = min(cost, lowest)
    for i in range(len(missing)):
        if missing[i]:
            best[i] = make_up_for_missing(best[i], missing[i], width, order)
            second[i] = make_up_for_missing(second[i], missing[i], width, order)
    return labels[: len(missing)], best[: len(missing)], second[: len(missing)]
