"""The header of a CSV. The libraries' guesses take titles for names, and names for data."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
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
class Row:
    line: int
    text: bytes
    cells: list[str]
    values: int  # how many cells are numbers, dates or times


@dataclass(frozen=True)
class Header:
    separator: str
    decimal_mark: str
    length: int  # cells in a row, counting empty ones after the last column
    names: dict[int, str]  # by position, for the columns that are kept
    numeric: set[int]
    is_array: bool
    not_data: re.Pattern[bytes]  # empty rows, totals, units and the header again


def read_header(lines: Lines) -> Header:
    """Leaves `lines` at the first row after it."""
    separator = find_separator(lines.peek(HEAD_LINES))
    rows = list(_first_rows(lines, separator))
    if not any(row.values for row in rows):
        raise UserError("its first rows have no plain number. Separate cells with , ; | or tabs.")
    enough = median(row.values for row in rows if row.values) / 2  # a title can hold a few
    data = [row for row in rows if row.values > enough]
    length = mode(len(row.cells) for row in data)
    columns = list(zip(*(row.cells for row in data if len(row.cells) == length), strict=True))

    names = {at: f"column_{at + 1}" for at in range(_width(map("".join, columns)))}
    if top := _header_row(rows, data[0], columns):
        names = _names(top, data[0], columns, separator)
        for row in rows[: rows.index(top)]:
            log.warning("Skipped %s as a title", cite(row.text, row.line))
        lines.skip(top.line + len(top.text.splitlines()) - lines.number)
    numeric = {at for at, name in names.items() if _is_numeric(name, columns[at])}
    numbers = "".join("".join(filter(is_clear, cells)) for cells in columns)
    mark = "," if numbers.count(",") > numbers.count(".") else "."

    # The header can come again, and units put words where the numbers go.
    labels = (
        b"(\xef\xbb\xbf)?" + re.escape(row.text[:1000])
        for row in (rows[rows.index(top) : rows.index(data[0])] if top else [])
        if row is top
        or (not row.values and {cell for at, cell in enumerate(row.cells) if at in numeric} - NULLS)
    )
    is_total_a_category = any(re.match(TOTALS, row.text) for row in data[:-3])
    wordy = [f"[{FILLER}]*$".encode(), *([] if is_total_a_category else [TOTALS])]
    not_data = [rb"(?![-\d])(?:%b)" % b"|".join(wordy), *labels]  # most rows fail at once
    is_array = not top and len(numeric) == len(names)
    return Header(
        separator, mark, length, names, numeric, is_array, re.compile(b"|".join(not_data))
    )


def _first_rows(lines: Lines, separator: str) -> Iterator[Row]:
    texts, faults = join_rows(lines.peek(HEAD_LINES), separator, can_wait=False)
    for line, text in enumerate(texts, lines.number):
        if faults.get(line - lines.number) == NOT_UTF8:
            raise UserError(f"{cite(text, line)} {NOT_UTF8}. Save the file as UTF-8 text.")
        if text.strip(FILLER.encode()):
            cells = next(csv.reader([text.decode()], delimiter=separator, skipinitialspace=True))
            check_columns(len(cells))
            cells = list(map(str.strip, cells))
            yield Row(line, text, cells, sum(map(bool, map(is_value, cells))))


def _header_row(rows: list[Row], first: Row, columns: Columns) -> Row | None:
    """Of the rows above the `first` of the data, the only one with the most names."""
    categories = {(at, c) for at, cells in enumerate(columns) for c in filter(is_text, cells[1:])}

    def names_in(row: Row) -> int:
        new = {cell for at, cell in enumerate(row.cells) if (at, cell) not in categories}
        return sum(not is_value(cell) for cell in new - NULLS)

    above, width = rows[: rows.index(first)], _width(map("".join, columns))
    most = max(map(names_in, above), default=0)
    best = [row for row in above if names_in(row) == most]
    if len(best) == 1 and 2 * most >= width:
        return best[0]
    rivals = (
        best[:2] if most else [row for row in rows if not row.values and names_in(row) >= width]
    )
    filled = list(filter(None, rows[0].cells))
    is_counting = filled == list(map(str, range(max(len(filled), 2))))  # pandas' default names
    if rivals or names_in(first) or is_counting:
        where = " or ".join(f"line {row.line}" for row in rivals[:2] or [first])
        raise UserError(
            f"no header is clear at {where}. Start the file with one line that names every "
            "column in words, and no line of units."
        )
    return None


def _names(top: Row, first: Row, columns: Columns, separator: str) -> dict[int, str]:
    # R quotes its row names and gives them no cell in the header.
    is_from_r = len(top.cells) == len(columns) - 1 and any(columns[-1]) and first.text[:1] == b'"'
    cells = [""] * is_from_r + top.cells
    if _width(cells) > len(columns) or len(cells) < _width(map(mode, columns)):
        raise UserError(
            f"the header, {cite(top.text, top.line)}, does not fit rows of {len(columns)} cells "
            f"split at {separator!r}. Name every column, and quote cells that hold a separator."
        )
    width = max(_width(cells), _width(map("".join, columns[: len(cells)])))
    is_index = not cells[0] and len(set(filter(str.isdecimal, columns[0]))) == len(columns[0])
    names = {at: cells[at] or f"column_{at + 1}" for at in range(is_from_r or is_index, width)}
    check_names(names.values())
    return names


def _is_numeric(name: str, cells: tuple[str, ...]) -> bool:
    distinct = set(cells) - NULLS
    if 2 * len(amounts := list(filter(has_unit, distinct))) > len(distinct):
        raise UserError(f"column {name!r} holds {min(amounts)!r}. Move the unit to its name.")
    return 2 * sum(map(bool, map(is_text, distinct))) <= len(distinct)


def _width(cells: Iterable[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip(FILLER)), default=0)
