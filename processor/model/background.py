"""Fields that go their own way, whatever the others do.

Splitting along one lowers WCSS as surely as finding a group does, which hides the bend in the
curve. So the number of groups is also judged without them. They still count in distances.
"""

import numpy as np

from processor.arrays import Bools, Floats
from processor.features.layout import Layout
from processor.features.scale import resample
from processor.model.points import Points

MAX_FIELDS = 32  # among more, a few such fields hide nothing
MIN_ROWS = 200
MIN_CORRELATION = 0.15
STANDARD_ERRORS = 4.5
MIN_SHARE = 0.03  # rarer values coincide by chance


def find(points: Points, layout: Layout) -> Bools:
    """By column. None at all, unless some other fields do depend on each other."""
    is_background = np.zeros(points.rows.shape[1], bool)
    if not 2 < len(layout.paths) <= MAX_FIELDS or len(points.rows) < MIN_ROWS:
        return is_background
    drawn = resample(points.weights, 2048)
    rows = points.rows[drawn]
    numbers = [slice(at, at + 1) for at in range(len(layout.numbers))]
    fields = [*numbers, *layout.category_columns]
    marks = [_thirds(rows[:, each]) if each in numbers else _ones(rows[:, each]) for each in fields]
    owners = np.repeat(np.arange(len(fields)), [each.shape[1] for each in marks])
    joined = np.hstack(marks)
    is_common = np.abs(joined.mean(axis=0) - 0.5) < 0.5 - MIN_SHARE
    joined, owners = joined[:, is_common], owners[is_common]
    standard = (joined - joined.mean(axis=0)) / joined.std(axis=0)
    correlations = np.abs(standard.T @ standard) / len(rows) * (owners[:, None] != owners)
    least = max(MIN_CORRELATION, STANDARD_ERRORS / np.sqrt(len(np.unique(drawn))))
    dependent = set(owners[(correlations > least).any(axis=1)].tolist())
    # A field that hardly moves is not background: it may mark a small group.
    for field in set(owners.tolist()) - dependent if dependent else ():
        is_background[fields[field]] = True
    return is_background


def _thirds(column: Floats) -> Bools:
    """Whether each value (n, 1) is low, middling or high: a correlation alone misses a curve."""
    values = np.nan_to_num(column)
    marks: Bools = np.digitize(values, np.quantile(values, [1 / 3, 2 / 3]), right=True) == [0, 1, 2]
    return marks


def _ones(columns: Floats) -> Bools:
    marks: Bools = columns > columns.min(axis=0)
    return marks
