"""CSV lines, split by pyarrow. A row that it cannot take is set aside with its fault."""

import re

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from processor.files.csv_cells import are, binary_array

MAX_ROW_LINES = 100
FILLER = ' \t\r\n,;|"'  # with commas, for the `;;,,,` that a trip through two spreadsheets leaves
NOT_UTF8 = "is not UTF-8"


def join_rows(
    lines: list[bytes], separator: str, *, can_wait: bool
) -> tuple[list[bytes], dict[int, str]]:
    """A row for each line, empty if the line belongs to the row above, and faults by position.

    With `can_wait`, the last lines are left out if their row may go on below them.
    """
    rows = [b" ".join(line.split()) + b"\n" for line in lines] if separator == " " else lines[:]
    text, faults = b"".join(rows), {}
    if b'"' in text:  # pyarrow would let an open quote swallow the rows after it
        pad = "" if separator == " " else " *"
        cell = rf'(("[^"]*")+{pad}|{pad}([^"{separator} \r\n][^{separator}\r\n]*)?)'
        closed = rf"{cell}([{separator}]{cell})*\r?\n?"
        for at in pc.indices_nonzero(pc.invert(are(binary_array(rows), closed))).to_pylist():
            if not rows[at]:
                continue
            below = range(at + 1, min(at + MAX_ROW_LINES, len(rows)))
            end = next((index + 1 for index in below if rows[index].count(b'"') % 2), 0)
            if end and re.fullmatch(closed.encode(), row := b"".join(rows[at:end])):
                rows[at:end] = [row] + [b""] * (end - at - 1)
            elif can_wait and at and not end and below.stop == len(rows):
                del rows[at:]
                break
            else:
                faults[at] = "has a stray quote"
    if not text.isascii():
        is_broken = (row.decode(errors="ignore").encode() != row for row in rows)
        faults |= {at: NOT_UTF8 for at, broken in enumerate(is_broken) if broken}
    return rows, faults


def split(rows: list[bytes], separator: str, length: int) -> tuple[list[pa.Array], dict[int, str]]:
    """The columns of the rows that have `length` cells, and the others' faults by position."""
    faults = {}

    def set_aside(row: csv.InvalidRow) -> str:
        faults[row.number - 2] = f"has {row.actual_columns} cells, not {length}"
        return "skip"

    # A first row of our own keeps the columns there when every other is set aside.
    text = b"".join([separator.join(['""'] * length).encode(), b"\n", *rows])
    table = csv.read_csv(
        pa.py_buffer(text),
        csv.ReadOptions(autogenerate_column_names=True, use_threads=False, block_size=len(text)),
        csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=set_aside
        ),
        csv.ConvertOptions(default_column_type=pa.string()),
    )
    return table.combine_chunks().to_batches()[0].slice(1).columns, faults


def cite(row: bytes, line: int) -> str:
    return f"line {line} ({row[:60].decode(errors='replace').strip()!r})"
