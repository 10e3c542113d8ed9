"""CSV lines, split into cells. DuckDB finds the separator.

The csv module does the splitting, as it keeps a ragged row in its place and knows its line.
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, tee
from tempfile import NamedTemporaryFile

from processor.errors import UserError

SNIFFED_LINES = 60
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


def _separator(head: list[str]) -> str:
    try:
        import duckdb
    except ImportError as error:
        raise UserError('CSV needs DuckDB. Install it with: pip install ".[files]"') from error

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    # DuckDB gets a copy, so it never sees the user's path.
    with NamedTemporaryFile(buffering=0) as copy, duckdb.connect(config={**offline}) as database:
        copy.write("".join(f"{line.strip()}\n" for line in head if line.strip(FILLER)).encode())
        sniff = "SELECT Delimiter FROM sniff_csv(?, all_varchar = true, ignore_errors = true)"
        try:
            return str(database.execute(sniff, [copy.name]).fetchall()[0][0])
        except duckdb.Error as error:
            raise UserError("no separator fits its first lines. Check their quotes.") from error
