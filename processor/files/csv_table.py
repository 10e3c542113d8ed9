"""What the first rows of a CSV say about it: its header, its columns and where its data starts."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from statistics import median, mode

from processor.errors import UserError
from processor.files.csv_cells import AMBIGUOUS, FORMATTED, NULLS, NUMBER, WITH_UNIT
from processor.files.csv_rows import FILLER, Row

log = logging.getLogger(__name__)

DATE_OR_TIME = re.compile(r"\d+(:\d\d|[-/.]\d+[-/.]\d)")
ADDRESS = re.compile(r"\d+(\.\d+){3}")


@dataclass(frozen=True)
class Table:
    names: dict[int, str]  # By position, for the columns that are kept.
    is_array: bool
    text_columns: set[int]
    usual_length: int  # Cells in a row, counting empty ones after the last column.
    decimal_mark: str


def find_table(sample: list[Row]) -> tuple[Table, list[Row]]:
    """Return the table, and the rows of the sample that are its data."""
    grid = [list(map(str.strip, row.cells)) for row in sample]
    counts = [sum(map(_is_value, cells)) for cells in grid]
    if not any(any(map(_is_numeric, cells)) for cells in grid):
        raise UserError("it has no row with numbers. Separate cells with , ; | or tabs.")
    # A title can hold a number or two, but not as many as a data row.
    enough = median(filter(None, counts)) / 2
    first = next(index for index, count in enumerate(counts) if count > enough)
    length = mode(len(cells) for cells, n in zip(grid, counts, strict=True) if n > enough)
    columns = list(zip(*(cells for cells in grid[first:] if len(cells) == length), strict=True))
    text_columns = {position for position, cells in enumerate(columns) if _is_text(cells)}
    width = _width(map("".join, columns))

    header = _find_header(sample[: first + 1], width)
    if header is None:
        names, start = {at: f"column_{at + 1}" for at in range(width)}, 0
    else:
        names, start = _names(sample[header], sample[first], columns), header + 1
        while start < first and _is_units(grid[start], columns):
            start += 1
        for row in sample[:header] + sample[header + 1 : start]:
            log.warning("Skipped %s as a title or units", row)

    for name, cells in ((names[at], columns[at]) for at in text_columns & names.keys()):
        with_unit = list(filter(WITH_UNIT.fullmatch, cells))
        if 2 * len(with_unit) > sum(cell not in NULLS for cell in cells):
            raise UserError(f"column {name!r} holds {with_unit[0]!r}. Move the unit to its name.")
    numbers = (cell for at, cells in enumerate(columns) if at not in text_columns for cell in cells)
    is_array = header is None and not text_columns
    return Table(names, is_array, text_columns, length, _decimal_mark(numbers)), sample[start:]


def _find_header(rows: list[Row], width: int) -> int | None:
    """Of the rows down to the first data row, the one above it with the most names."""
    *above, _ = words = [len(_words(row.cells)) for row in rows]
    if 2 * max(above, default=0) >= width:
        header, *rivals = (index for index, count in enumerate(above) if count == max(above))
        # Units come straight after the header. A rival further down may be the real one.
        if all(rows[at].line == rows[header].line + n for n, at in enumerate(rivals, 1)):
            return header
    # pandas names its columns 0,1,2 by default.
    is_counting = rows[0].cells == list(map(str, range(max(width, 3))))
    if any(words) or is_counting:
        raise UserError(
            f"no header is clear at or above {rows[-1]}. "
            "Start the file with one line that names every column, in words."
        )
    return None


def _names(header: Row, first: Row, columns: list[tuple[str, ...]]) -> dict[int, str]:
    names = list(map(str.strip, header.cells))
    # R quotes its row numbers and gives them no cell in the header.
    if len(names) == len(columns) - 1 and re.match(r'"\d+"', first.text) and any(columns[-1]):
        names.insert(0, "")
    # A stray cell to the right of the table spoils only its own row.
    mostly_filled = _width(map(mode, columns))
    if mostly_filled > len(names):
        raise UserError(
            f"the header, {header}, has {len(names)} cells but the rows have {mostly_filled}. "
            "Name every column, and quote numbers that hold a comma."
        )
    width = max(_width(names), _width(map("".join, columns[: len(names)])))
    kept = {at: name or f"column_{at + 1}" for at, name in enumerate(names[:width])}
    if not names[0] and all(map(str.isdecimal, columns[0])) and _are_distinct(columns[0]):
        del kept[0]  # Row numbers, from R or pandas, would be clustered as a measurement.
    name, uses = Counter(kept.values()).most_common(1)[0]
    if uses > 1:
        raise UserError(f"the header, {header}, has {name!r} {uses} times. Make the names differ.")
    return kept


def _decimal_mark(cells: Iterable[str]) -> str:
    plain = "".join(
        cell for cell in filter(NUMBER.fullmatch, cells) if not AMBIGUOUS.fullmatch(cell)
    )
    return "," if plain.count(",") > plain.count(".") else "."


def _is_units(cells: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Unlike a data row of junk, it has no timestamp and nothing in common with the data."""
    filled = [(cell, data) for cell, data in zip_longest(cells, columns, fillvalue=()) if cell]
    if any(_is_value(cell) or cell in data or cell in NULLS for cell, data in filled):
        return False
    return not all(_is_text(data) for _, data in filled)


def _is_numeric(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or (FORMATTED.fullmatch(cell) and not ADDRESS.match(cell)))


def _is_value(cell: str) -> bool:
    return _is_numeric(cell) or bool(DATE_OR_TIME.match(cell))


def _is_text(cells: Iterable[str]) -> bool:
    distinct = set(cells).difference(NULLS)
    return 2 * sum(map(_is_numeric, distinct)) < len(distinct)


def _words(cells: list[str]) -> set[str]:
    stripped = (cell.strip(FILLER) for cell in cells)
    return {cell for cell in stripped if cell not in NULLS and not _is_value(cell)}


def _are_distinct(cells: tuple[str, ...]) -> bool:
    return len(set(cells)) == len(cells)


def _width(cells: Iterable[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip(FILLER)), default=0)
