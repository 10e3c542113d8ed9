"""What one unit of distance means in each feature."""

import numpy as np

from processor.arrays import Floats, Ints
from processor.compiled import kernel
from processor.features.layout import Layout

MIN_COMPANY = 5  # fewer readings than this are a glitch, not a regime
MAX_TRIM = 0.14
WILD_RANGES = 3.0  # how far outside a column's bulk a value is left out, in widths of the bulk
EMBEDDING_WIDTH = 32
EMBEDDING_SPREAD_RATIO = 5.0
MIN_UNIT_VECTOR_WIDTH = 4
# That of an even yes or no. Scaled by its own, a rare flag would outweigh everything else.
MIN_CATEGORY_VARIANCE = 0.5


def measure_scale(rows: Floats, weights: Floats, layout: Layout) -> Floats:
    """A scale that makes each field weigh the same. A category's columns share one."""
    scale, count = np.empty(rows.shape[1]), len(layout.numbers)
    scale[:count] = _spread(rows[:, :count], weights)
    for columns in layout.category_columns:
        shares = np.average(rows[:, columns], axis=0, weights=weights)
        scale[columns] = np.sqrt(max((shares * (1 - shares)).sum(), MIN_CATEGORY_VARIANCE))
    return scale


def _spread(rows: Floats, weights: Floats) -> Floats:
    """Each column's standard deviation without its wild readings; 0 if it is constant.

    An embedding's is 1 throughout: its geometry is the point.
    """
    low, high = _bulk(rows, weights)
    margin = WILD_RANGES * (high - low)
    spread: Floats = _deviations(
        np.ascontiguousarray(rows), weights, low, low - margin, high + margin
    )
    return np.ones_like(spread) if _is_embedding(rows, spread) else spread


@kernel
def _deviations(rows: Floats, weights: Floats, shift: Floats, low: Floats, high: Floats) -> Floats:
    """Of the values from `low` to `high`. After the shift, a constant column gives exactly 0."""
    totals, sums, squares = np.zeros(len(low)), np.zeros(len(low)), np.zeros(len(low))
    for i in range(len(rows)):
        for f in range(len(low)):
            is_counted = (rows[i, f] >= low[f]) & (rows[i, f] <= high[f])
            gap, weight = (rows[i, f] - shift[f], weights[i]) if is_counted else (0.0, 0.0)
            totals[f] += weight
            sums[f] += weight * gap
            squares[f] += weight * gap * gap
    totals = np.maximum(totals, 1e-300)
    deviations: Floats = np.sqrt(np.maximum(squares / totals - (sums / totals) ** 2, 0.0))
    return deviations


def inverse(scale: Floats) -> Floats:
    """What to multiply a gap by. A constant column counts for nothing."""
    return np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)


def resample(weights: Floats, count: int = 1024) -> Ints:
    """Evenly spaced draws by weight, so that plain statistics of them are weighted ones."""
    cumulative = weights.cumsum()
    drawn: Ints = cumulative.searchsorted((np.arange(count) + 0.5) / count * cumulative[-1])
    return drawn


def tail_share(weights: Floats) -> float:
    """How much to trim from a tail to be rid of a few readings; 0 if there are too few."""
    one = float(weights.max() / weights.sum())
    return min(max(0.01, (MIN_COMPANY - 0.5) * one), MAX_TRIM) if one < MAX_TRIM else 0.0


def _bulk(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each column's range without its tails; NaN if it has no value."""
    trim = tail_share(weights)
    low, high = _inner_range(rows[resample(weights)], trim, count=0)
    # A column that rarely moves, or has only begun to, is flat in the middle.
    flat = ~(high > low)
    low[flat], high[flat] = _inner_range(rows[:, flat], 0, count=MIN_COMPANY - 1 if trim else 0)
    return low, high


def _inner_range(rows: Floats, share: float, count: int) -> tuple[Floats, Floats]:
    ordered, columns = np.sort(rows, axis=0), np.arange(rows.shape[1])
    present = (~np.isnan(rows)).sum(axis=0)
    cut = np.minimum(np.ceil(present * share).astype(int) + count, np.maximum(present - 1, 0) // 2)
    return ordered[cut, columns], ordered[present - 1 - cut, columns]


def _is_embedding(rows: Floats, spread: Floats) -> bool:
    """Rows of unit length, or many columns of about one spread."""
    if len(spread) < MIN_UNIT_VECTOR_WIDTH:
        return False
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    # A few columns can be near it by accident, as when one of them is always about 1.
    tolerance = 0.01 if len(spread) >= EMBEDDING_WIDTH else 1e-4
    is_unit = 2 * (np.abs(lengths - 1) < tolerance).sum() > (~np.isnan(lengths)).sum()
    if is_unit or len(spread) < EMBEDDING_WIDTH:
        return bool(is_unit)
    low, middle, high = np.quantile(spread, [0.02, 0.5, 1])
    return bool(high < middle * EMBEDDING_SPREAD_RATIO and middle < low * EMBEDDING_SPREAD_RATIO)
