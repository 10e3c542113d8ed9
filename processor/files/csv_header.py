"""The header of a CSV. DuckDB's own guess takes titles for names, and names for data."""

import csv
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median, mode

from processor.errors import UserError
from processor.files.chunk import MAX_ROW_BYTES, check_columns, check_names
from processor.files.csv_cells import NULLS, NUMBER, UNCLEAR
from processor.files.csv_rows import FILLER, NOT_UTF8, cite, join_rows
from processor.files.csv_separator import find_separator
from processor.files.lines import Lines

log = logging.getLogger(__name__)
csv.field_size_limit(MAX_ROW_BYTES)

Columns = list[tuple[str, ...]]

HEAD_LINES = 200
TOTALS = rb'"?(?i:(grand |sub)?totals?|sum|summe|gesamt|average|mean):?"?[,;|\t]'
is_value = re.compile(rf"{NUMBER}|{UNCLEAR}|\d+(:\d\d|[-/.]\d+[-/.]\d).*").fullmatch
is_text = re.compile(f"(?!({NUMBER}|{UNCLEAR})$)").match
is_clear = re.compile(f"(?!({UNCLEAR})$){NUMBER}").fullmatch
has_unit = re.compile(r"-?([$€£] ?[\d.,]+|[\d.,]+( ?[%°$€£]\w?| [^\W\d_]{1,3}))").fullmatch


@dataclass(frozen=True)
class Header:
    separator: str
    decimal_mark: str
    length: int  # cells in a row, counting empty ones after the last column
    names: dict[int, str]  # by position, for the columns that are kept
    text_columns: set[str]
    is_array: bool
    not_data: re.Pattern[bytes]  # empty rows, totals, and the header again


def read_header(lines: Lines) -> Header:
    """Leaves `lines` at the first row after it."""
    separator, first = find_separator(lines.peek(HEAD_LINES)), lines.number
    rows, faults = join_rows(lines.peek(HEAD_LINES), separator)
    grid = {}
    for at, row in enumerate(rows):
        if faults.get(at) == NOT_UTF8:
            raise UserError(f"{cite(row, first + at)} {NOT_UTF8}. Save the file as UTF-8 text.")
        if row.strip(FILLER.encode()):
            cells = next(csv.reader([row.decode()], delimiter=separator, skipinitialspace=True))
            check_columns(len(cells))
            grid[at] = list(map(str.strip, cells))
    counts = {at: sum(map(bool, map(is_value, cells))) for at, cells in grid.items()}
    if not any(counts.values()):
        raise UserError("its first rows have no plain number. Separate cells with , ; | or tabs.")
    enough = median(filter(None, counts.values())) / 2  # a title can hold a number or two
    data = [at for at in grid if counts[at] > enough]
    length = mode(len(grid[at]) for at in data)
    columns = list(zip(*(grid[at] for at in data if len(grid[at]) == length), strict=True))

    top = _header_row({at: grid[at] for at in grid if at <= data[0]}, columns, first)
    not_data = [f"[{FILLER}]*$".encode()]
    if not any(re.match(TOTALS, rows[at]) for at in data[:-3]):  # else "total" is a category
        not_data.append(TOTALS)
    if top is None:
        names = {at: f"column_{at + 1}" for at in range(_width(map("".join, columns)))}
    else:
        # R quotes its row names and gives them no cell in the header.
        is_from_r = len(grid[top]) == length - 1 and any(columns[-1]) and rows[data[0]][:1] == b'"'
        if not (names := _names(grid[top], columns, is_from_r)):
            raise UserError(
                f"the header, {cite(rows[top], first + top)}, does not fit rows of {length} cells "
                f"split at {separator!r}. Name every column, and quote cells that hold a separator."
            )
        for at in filter(top.__gt__, grid):
            log.warning("Skipped %s as a title", cite(rows[at], first + at))
        not_data.append(b"(\xef\xbb\xbf)?" + re.escape(rows[top][:1000]))
        lines.skip(top + len(rows[top].splitlines()))
    check_names(names.values())

    text_columns, numbers = set(), ""
    for at, name in names.items():
        distinct = set(columns[at]) - NULLS
        numbers += "".join(filter(is_clear, distinct))
        if 2 * len(words := list(filter(is_text, distinct))) > len(distinct):
            text_columns.add(name)
        if 2 * len(amounts := list(filter(has_unit, words))) > len(distinct):
            raise UserError(f"column {name!r} holds {min(amounts)!r}. Move the unit to its name.")
    mark = "," if numbers.count(",") > numbers.count(".") else "."
    is_array, pattern = top is None and not text_columns, re.compile(b"|".join(not_data))
    return Header(separator, mark, length, names, text_columns, is_array, pattern)


def _header_row(grid: dict[int, list[str]], columns: Columns, first: int) -> int | None:
    """Of the rows down to the first data row, the only one with the most names."""
    # A word that comes again in its column is a category.
    later = {(at, cell) for at, cells in enumerate(columns) for cell in filter(is_text, cells[1:])}
    counts = {}
    for row, cells in grid.items():
        new = {cell for at, cell in enumerate(cells) if (at, cell) not in later} - NULLS
        counts[row] = sum(not is_value(cell) for cell in new)
    *above, last = grid
    best = [row for row in above if counts[row] == max(map(counts.__getitem__, above))]
    if len(best) == 1 and 2 * counts[best[0]] >= _width(map("".join, columns)):
        return best[0]
    filled = list(filter(None, grid[min(grid)]))  # pandas names its columns 0,1,2 by default
    if any(counts.values()) or filled == list(map(str, range(max(len(filled), 2)))):
        rivals = " or ".join(f"line {first + row}" for row in best[:2] or [last])
        raise UserError(
            f"no header is clear at {rivals}. Start the file with one line that names every "
            "column in words, and no line of units."
        )
    return None


def _names(cells: list[str], columns: Columns, is_from_r: bool) -> dict[int, str]:
    """Empty if the header does not fit."""
    cells = [""] * is_from_r + cells
    if _width(cells) > len(columns) or len(cells) < _width(map(mode, columns)):
        return {}
    width = max(_width(cells), _width(map("".join, columns[: len(cells)])))
    is_index = not cells[0] and len(set(filter(str.isdecimal, columns[0]))) == len(columns[0])
    return {at: cells[at] or f"column_{at + 1}" for at in range(is_from_r or is_index, width)}


def _width(cells: Iterable[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip(FILLER)), default=0)
