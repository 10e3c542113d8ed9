"""CSV lines, split into cells. DuckDB finds the separator.

The csv module does the splitting, as it keeps a ragged row in its place and knows its line.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, tee
from tempfile import NamedTemporaryFile

from processor.errors import UserError

SNIFFED_LINES = 200
SNIFF = """SELECT Delimiter FROM sniff_csv(?, quote = '', comment = '', header = false,
    all_varchar = true, null_padding = true, ignore_errors = true)"""
# With commas, for the `;;,,,` that a trip through two spreadsheets leaves.
FILLER = " \t\r\n\xa0,;|"


@dataclass(slots=True)
class Row:
    line: int
    text: str
    cells: list[str]

    def __str__(self) -> str:
        return f"line {self.line} ({self.text.strip()[:60]!r})"


def read_rows(lines: Iterator[str]) -> Iterator[Row]:
    """Every row that is not empty."""
    head = list(islice(lines, SNIFFED_LINES))
    parsed, raw = tee(chain(head, lines))
    reader = csv.reader(parsed, delimiter=_separator(head), skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            text = next(raw)
            if reader.line_num > line:
                text += "".join(islice(raw, reader.line_num - line))
            if text.lstrip(FILLER + '"'):
                yield Row(line, text, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        row = Row(line, next(raw), [])
        raise UserError(f"{row} is not valid CSV: {error}. Check its quotes.") from error


def _for_sniffing(head: list[str]) -> str:
    """Data lines only, less the quotes and decimal commas that mislead the sniffer."""
    unquoted = re.sub(r'"[^"]*"', "0", "".join(head))
    lines = [line for line in unquoted.splitlines() if re.search(r"\d", line)]
    return "\n".join(map(_without_inner_commas, lines[len(lines) // 2 :])) + "\n"


def _without_inner_commas(line: str) -> str:
    """In `1,5;2,5` no comma separates cells, but in `1,5,a;b` one follows a number."""
    masked = re.sub(r"(?<=\d),(?=\d)", ".", line).rstrip(",")
    if re.search(r"[;|\t]", line) and not re.search(r"\d,|, ?-?\d", masked):
        return line.replace(",", "")
    return line


def _separator(head: list[str]) -> str:
    try:
        import duckdb
    except ImportError as error:
        raise UserError('CSV needs DuckDB. Install it with: pip install ".[files]"') from error

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    # DuckDB reads a copy, so it never sees the user's path.
    with NamedTemporaryFile(buffering=0) as copy, duckdb.connect(config={**offline}) as database:
        copy.write(_for_sniffing(head).encode())
        try:
            return str(database.execute(SNIFF, [copy.name]).fetchall()[0][0])
        except duckdb.Error as error:
            raise UserError("no separator fits its first lines. Use , ; | or tabs.") from error
