"""CSV rows, as batches of JSON records."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from json.encoder import encode_basestring

from processor.errors import UserError
from processor.files.csv_cells import UnclearNumberError, number_literals, text_literals
from processor.files.csv_rows import FILLER, Row, read_rows
from processor.files.csv_table import Table, find_table
from processor.formats.records import Batch, Reason, Rejection

log = logging.getLogger(__name__)

BATCH_RECORDS = 1000
BATCH_CELLS = 200_000
NOTE = re.compile(r"\W*([^\W\d]|$)")
TOTALS = re.compile(r"\W*(grand total|totals?|sum|summe|gesamt|average|mean)\W*([,;|\t]|$)", re.I)


def csv_batches(lines: Iterator[str]) -> Iterator[Batch]:
    rows = read_rows(lines)
    sample = list(islice(rows, 50))
    widest = max((len(row.cells) for row in sample), default=1)
    size = min(BATCH_RECORDS, BATCH_CELLS // widest + 1)
    sample += islice(rows, size)
    table, pending = find_table(sample)
    # Where "total" is a category, a row that starts with it is data.
    has_total_rows = any(TOTALS.match(row.text) for row in pending[:-3])
    offset = 0
    while pending:
        # Reading a batch ahead shows which rows are the last.
        pending += islice(rows, max(2 * size - len(pending), 0))
        while 1 < len(pending) < 2 * size and _is_footer(pending[-1], table, has_total_rows):
            log.warning("Skipped %s as a footer", pending.pop())
        yield (batch := _batch(pending[:size], table, offset))
        offset += len(batch.values)
        del pending[:size]


def _is_footer(row: Row, table: Table, has_total_rows: bool) -> bool:
    is_note = len(row.cells) == 1 < len(table.names) and bool(NOTE.match(row.text))
    return is_note or bool(TOTALS.match(row.text) and not has_total_rows)


def _batch(rows: list[Row], table: Table, offset: int) -> Batch:
    width = max(table.names) + 1
    rejections = {
        position: Rejection(Reason.WRONG_LENGTH, f"{row} has {len(row.cells)} cells, not {width}")
        for position, row in enumerate(rows)
        if len(row.cells) != width and not _is_padded(row.cells, width, table.usual_length)
    }
    whole = [row for position, row in enumerate(rows) if position not in rejections]
    values = _records(whole, table) if whole else []
    for position in rejections:
        values.insert(position, rows[position].text.rstrip("\r\n").encode())
    return Batch(0, range(offset, offset + len(rows)), values, rejections)


def _is_padded(cells: list[str], width: int, usual_length: int) -> bool:
    return width < len(cells) == usual_length and not "".join(cells[width:]).strip(FILLER)


def _records(rows: list[Row], table: Table) -> list[bytes]:
    """Work a column at a time, so that the loops over cells run in C."""
    columns = list(zip(*(row.cells for row in rows), strict=False))
    literals: list[Sequence[str]] = []
    for position, name in table.names.items():
        convert = text_literals if position in table.text_columns else number_literals
        try:
            literals.append(convert(columns[position], table.decimal_mark))
        except UnclearNumberError as error:
            row = next(row for row in rows if row.cells[position].strip() == str(error))
            raise UserError(
                f"line {row.line}, column {name!r}: {str(error)!r} is not a plain number. "
                "Write numbers like -1234.5, with a decimal point and no thousands separators."
            ) from error
    if table.is_array:
        template = "[" + ",".join(["%s"] * len(literals)) + "]"
    else:
        keys = (encode_basestring(name).replace("%", "%%") for name in table.names.values())
        template = "{" + ",".join(f"{key}:%s" for key in keys) + "}"
    return list(map(str.encode, map(template.__mod__, zip(*literals, strict=True))))
