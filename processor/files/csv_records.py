"""A CSV, as a JSON record for each row."""

from collections.abc import Callable, Iterator
from itertools import chain, compress, count, filterfalse

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from processor.errors import UserError
from processor.files.chunk import Chunk, chunk_rows
from processor.files.csv_cells import are, binary_array, json_literals
from processor.files.csv_header import Header, read_header
from processor.files.csv_rows import FILLER, cite, join_rows, split
from processor.files.lines import Lines
from processor.formats.records import Reason, Rejection


def csv_chunks(lines: Lines) -> Iterator[Chunk]:
    header = read_header(lines)
    keys = [b",%b:" % msgspec.json.encode(name) for name in header.names.values()]
    keys, ends = ([b","] * len(keys), b"[]") if header.is_array else (keys, b"{}")
    glue = list(binary_array([ends[:1] + keys[0][1:], *keys[1:], ends[1:], b""]).cast(pa.string()))
    while block := lines.peek(chunk_rows(sum(map(len, keys)))):
        rows, faults = join_rows(block, header.separator, can_wait=True)
        yield _chunk(rows, faults, lines.number, header, glue)
        lines.skip(len(rows))


def _chunk(
    rows: list[bytes], faults: dict[int, str], first: int, header: Header, glue: list[pa.Scalar]
) -> Chunk:
    not_data = set(compress(count(), map(header.not_data.match, rows)))
    empty = {at for at in not_data if not rows[at].strip(FILLER.encode())}
    faults |= dict.fromkeys(not_data - empty, "holds totals, units or the header again")
    filled = _without(list(range(len(rows))), empty)
    tried = _without(filled, set(faults))
    columns, ragged = split(list(map(rows.__getitem__, tried)), header.separator, header.length)
    faults |= {tried[at]: fault for at, fault in ragged.items()}
    kept = _without(tried, set(faults))
    for spare in columns[max(header.names) + 1 :]:
        for at in pc.indices_nonzero(pc.invert(are(spare, f"[{FILLER}]*"))).to_pylist():
            faults[kept[at]] = "has a value after the last column"

    records = _records(columns, header, glue, lambda at: first + kept[at])
    if not faults:
        return Chunk(records)
    found = dict(zip(kept, records, strict=True)) | {at: rows[at].rstrip() for at in faults}
    rejections = {
        position: Rejection(Reason.WRONG_LENGTH, f"{cite(rows[at], first + at)} {faults[at]}")
        for position, at in enumerate(filled)
        if at in faults
    }
    return Chunk(list(map(found.__getitem__, filled)), rejections)


def _records(
    columns: list[pa.Array], header: Header, glue: list[pa.Scalar], line_of: Callable[[int], int]
) -> list[bytes]:
    # One array for all the cells, so that a wide table takes no more calls.
    cells, size = pa.concat_arrays([columns[at] for at in header.names]), len(columns[0])
    literals, unclear = json_literals(cells, header.decimal_mark)
    names = list(header.names.items())
    for at in unclear:
        column, name = names[at // size]
        if column in header.numeric:
            raise UserError(
                f"line {line_of(at % size)}, column {name!r}: {cells[at].as_py()!r} is not a plain "
                "number. Write numbers like -1234.5, with no thousands separators."
            )
    values = (literals.slice(at * size, size) for at in range(len(names)))
    parts = chain.from_iterable(zip(glue, values, strict=False))
    return list(pc.binary_join_element_wise(*parts, *glue[-2:]).cast(pa.binary()).to_pylist())


def _without(positions: list[int], dropped: set[int]) -> list[int]:
    return list(filterfalse(dropped.__contains__, positions)) if dropped else positions
