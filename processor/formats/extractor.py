"""Records in JSON as rows of features."""

import logging
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from processor.arrays import Bools, Floats, Ints
from processor.compiled import inlined
from processor.features import placeholders
from processor.features.layout import MAX_MAGNITUDE, Layout
from processor.features.paths import Path, dotted
from processor.features.values import category_of, number_of, vector_of
from processor.formats.json_scan import Cells, Scanner, read_token
from processor.formats.records import Reason, Rejection
from processor.formats.skips import Skips

log = logging.getLogger(__name__)

# So that many tiny records cannot take the room of as many wide ones.
CELLS_AT_ONCE = 2**18

Rejections = dict[int, Rejection]


class Extracted(NamedTuple):
    """A text is good, or has a rejection, or else the scanner declined it."""

    is_good: Bools
    rows: Floats  # of the good ones
    extras: Ints  # of the good ones
    rejections: Rejections


class Extractor:
    def __init__(self, layout: Layout, where: Sequence[str]) -> None:
        self.layout, self._skips = layout, Skips(where)
        arrays = [path for path, _ in layout.lengths]
        self._scanner = Scanner([*layout.paths, *self._skips.paths], arrays)
        usual = [number.usual or (-MAX_MAGNITUDE, MAX_MAGNITUDE) for number in layout.numbers]
        self._lows, self._highs = np.array(usual).reshape(-1, 2).T.copy()
        self._base64_columns = [at for at, number in enumerate(layout.numbers) if number.base64]
        self._zero_columns = [at for at, n in enumerate(layout.numbers) if n.absent_is_zero]
        self._placeholders_seen = {
            (at, value) for at, number in enumerate(layout.numbers) for value in number.placeholders
        }

    def extract(self, texts: Sequence[bytes], is_checked: bool) -> Extracted:
        size = max(1, CELLS_AT_ONCE // len(self._scanner.slots))
        if len(texts) <= size:
            return self._extract(texts, is_checked)
        pieces = {
            start: self._extract(texts[start : start + size], is_checked)
            for start in range(0, len(texts), size)
        }
        is_good, rows, extras, _ = zip(*pieces.values(), strict=True)
        rejections = {
            start + at: why
            for start, piece in pieces.items()
            for at, why in piece.rejections.items()
        }
        return Extracted(np.hstack(is_good), np.vstack(rows), np.hstack(extras), rejections)

    def _extract(self, texts: Sequence[bytes], is_checked: bool) -> Extracted:
        layout, cells = self.layout, self._scanner.scan(texts, is_checked)
        rows, count = np.zeros((len(texts), len(layout.names))), len(layout.numbers)
        numbers = rows[:, :count]
        numbers[:] = cells.numbers[:, :count]
        if self._base64_columns:
            numbers[:, self._base64_columns] = np.nan  # "1234" is base64 too
        is_usual = _are_within(rows, self._lows, self._highs) and not layout.missing

        # Of several causes, the last that is found counts.
        rejections = {} if is_usual else self._read_unusual_numbers(cells, numbers)
        for path, length in layout.lengths:
            rejections |= self._read_array(cells, path, length, numbers)
        if not is_usual:
            rejections |= self._blank_placeholders(numbers)
            self._put_back_zeros(cells, numbers)
        if layout.categories or not is_usual:
            self._read_categories(cells, rows)
            rejections = self._too_sparse(cells, numbers) | rejections
        rejections |= self._skips.find(texts, cells)

        is_good = cells.is_read.copy()
        is_good[list(rejections)] = False
        if is_good.all():
            return Extracted(is_good, rows, cells.extras, {})
        rejections = {row: why for row, why in rejections.items() if cells.is_read[row]}
        return Extracted(is_good, rows[is_good], cells.extras[is_good], rejections)

    def _read_unusual_numbers(self, cells: Cells, numbers: Floats) -> Rejections:
        rejections: Rejections = {}
        is_unread = np.isnan(numbers) & (cells.spans[:, : numbers.shape[1], 1] > 0)
        for column in np.flatnonzero(is_unread.any(axis=0)) if is_unread.any() else ():
            field, rows = self.layout.numbers[column], np.flatnonzero(is_unread[:, column])
            tokens = cells.tokens(field.path, rows)
            read = {
                token: number_of(read_token(token), field.decimal_comma, field.base64)
                for token in set(tokens)
            }
            found = list(map(read.__getitem__, tokens))
            numbers[rows, column] = np.array(found, float)
            wrong = Rejection(Reason.WRONG_VALUE, f"{dotted(field.path)!r} is not a number")
            rejections |= {int(row): wrong for row, n in zip(rows, found, strict=True) if n is None}
        return rejections

    def _read_array(self, cells: Cells, path: Path, length: int, numbers: Floats) -> Rejections:
        """Check its length, and read it here if it is in base64."""
        slot = cells.slots[path]
        lengths = cells.numbers[:, slot]
        rows = np.flatnonzero((lengths != length) & (cells.spans[:, slot, 1] > 0))
        if not len(rows):
            return {}
        columns = [at for at, field in enumerate(self.layout.numbers) if field.path[:-1] == path]
        elements = np.array([self.layout.paths[at][-1] for at in columns], int)
        rejections, vectors = {}, {}
        for row, token in zip(rows.tolist(), cells.tokens(path, rows), strict=True):
            vector = vector_of(read_token(token)) if token.startswith(b'"') else None
            if vector is not None and len(vector) == length:
                vectors[row] = vector
            elif vector is not None or token.startswith(b"["):
                found = lengths[row] if vector is None else len(vector)
                detail = f"{found:.0f} values; the model has {length}"
                rejections[row] = Rejection(Reason.WRONG_LENGTH, detail)
        if vectors:
            numbers[np.ix_(list(vectors), columns)] = np.array(list(vectors.values()))[:, elements]
        return rejections

    def _blank_placeholders(self, numbers: Floats) -> Rejections:
        if self.layout.missing:
            numbers[np.isin(numbers, self.layout.missing)] = np.nan
        is_outside = (numbers < self._lows) | (numbers > self._highs)
        if not is_outside.any():
            return {}
        (rows, columns), values = is_outside.nonzero(), numbers[is_outside]
        is_placeholder = np.isin(values, placeholders.CONVENTIONAL)
        numbers[rows[is_placeholder], columns[is_placeholder]] = np.nan
        seen = zip(columns[is_placeholder].tolist(), values[is_placeholder].tolist(), strict=True)
        for column, value in sorted(set(seen) - self._placeholders_seen):
            self._placeholders_seen.add((column, value))
            log.info("%.10g counts as missing in %r", value, self.layout.names[column])
        huge = Rejection(Reason.WRONG_VALUE, f"a value is beyond ±{MAX_MAGNITUDE:g}")
        return dict.fromkeys(rows[np.abs(values) > MAX_MAGNITUDE].tolist(), huge)

    def _read_categories(self, cells: Cells, rows: Floats) -> None:
        """A value that is new, or missing, has none of the category's columns."""
        layout = self.layout
        for category, columns in zip(layout.categories, layout.category_columns, strict=True):
            tokens = cells.tokens(category.path)
            by_value = dict(zip(category.values, range(columns.start, columns.stop), strict=True))
            by_token = {t: by_value.get(category_of(read_token(t)) or "", -1) for t in set(tokens)}
            found = np.fromiter(map(by_token.__getitem__, tokens), np.int64, len(tokens))
            rows[found >= 0, found[found >= 0]] = 1

    def _put_back_zeros(self, cells: Cells, numbers: Floats) -> None:
        """Only in records that have some reading: others are of another kind."""
        if not self._zero_columns:
            return
        is_absent = cells.spans[:, self._zero_columns, 1] == 0
        is_absent[is_absent.all(axis=1)] = False
        numbers[:, self._zero_columns] = np.where(is_absent, 0, numbers[:, self._zero_columns])

    def _too_sparse(self, cells: Cells, numbers: Floats) -> Rejections:
        wanted, count = len(self.layout.paths), numbers.shape[1]
        is_missing = np.isnan(numbers)
        if count == wanted and not is_missing.any():
            return {}
        missing = is_missing.sum(axis=1) + (cells.spans[:, count:wanted, 1] == 0).sum(axis=1)
        rows = np.flatnonzero((2 * missing > wanted) & cells.is_read)
        features = f"the {wanted} features, such as {list(self.layout.field_names[:3])}"
        sparse = Rejection(Reason.TOO_FEW_FEATURES, f"it has under half of {features}")
        return dict(zip(rows.tolist(), repeat(sparse)))


@inlined
def _are_within(rows: Floats, lows: Floats, highs: Floats) -> bool:
    """In the first columns, which those limits are for. NaN is not."""
    inside = 0
    for i in range(len(rows)):
        for f in range(len(lows)):
            inside += (lows[f] <= rows[i, f]) & (rows[i, f] <= highs[f])
    return inside == len(rows) * len(lows)
