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

ADDRESS = re.compile(r"\d+(\.\d+){3}")


@dataclass(frozen=True)
class Table:
    names: dict[int, str]  # By position, for the columns that are kept.
    has_header: bool
    text_columns: set[int]
    usual_length: int  # Cells in a row, counting empty ones after the last column.
    decimal_mark: str


def find_table(sample: list[Row]) -> tuple[Table, list[Row]]:
    """Return the table, and the rows of the sample that are its data."""
    grid = [list(map(str.strip, row.cells)) for row in sample]
    counts = [sum(map(_is_numeric, cells)) for cells in grid]
    if not any(counts):
        raise UserError("it has no numbers. Separate cells with , ; | or tabs.")
    # A title can hold a number or two, but not as many as a data row.
    enough = median(filter(None, counts)) / 2
    first = next(index for index, count in enumerate(counts) if count > enough)
    length = mode(len(cells) for cells, n in zip(grid, counts, strict=True) if n > enough)
    columns = list(zip(*(cells for cells in grid[first:] if len(cells) == length), strict=True))
    text_columns = {position for position, cells in enumerate(columns) if _is_text(cells)}
    width = _width(map("".join, columns))

    if first and any(words := [len(_words(cells)) for cells in grid[:first]]):
        header = words.index(max(words))
        names = _names(sample[header], sample[first], columns)
        start = header + 1
        while start < first and _is_units(grid[start], columns):
            start += 1
        for row in sample[:header] + sample[header + 1 : start]:
            log.warning("Skipped %s as a title or units", row)
    elif _words(grid[0]) or grid[0][:width] == list(map(str, range(max(width, 3)))):
        raise UserError(
            f"{sample[0]} could be the header or data. "
            "Start the file with a header whose names are not numbers."
        )
    else:
        names, start = {position: str(position + 1) for position in range(width)}, 0

    for name, cells in ((names[at], columns[at]) for at in text_columns & names.keys()):
        with_unit = list(filter(WITH_UNIT.fullmatch, cells))
        if 2 * len(with_unit) > sum(cell not in NULLS for cell in cells):
            raise UserError(f"column {name!r} holds {with_unit[0]!r}. Move the unit to its name.")
    numbers = (cell for at, cells in enumerate(columns) if at not in text_columns for cell in cells)
    return Table(names, start > 0, text_columns, length, _decimal_mark(numbers)), sample[start:]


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
    return not any(cell[0].isdigit() or cell in data or cell in NULLS for cell, data in filled)


def _is_numeric(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or (FORMATTED.fullmatch(cell) and not ADDRESS.match(cell)))


def _is_text(cells: Iterable[str]) -> bool:
    """Distinct values vote, so a sensor that mostly says "offline" still has a numeric column."""
    distinct = set(cells).difference(NULLS)
    return 2 * sum(map(_is_numeric, distinct)) < len(distinct)


def _words(cells: list[str]) -> set[str]:
    return {cell for cell in cells if cell.strip(FILLER) not in NULLS and not _is_numeric(cell)}


def _are_distinct(cells: tuple[str, ...]) -> bool:
    return len(set(cells)) == len(cells)


def _width(cells: Iterable[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip(FILLER)), default=0)
