"""A Parquet file, as a JSON object for each row."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from processor.errors import UserError
from processor.files.chunk import Chunk, check_columns, check_names, chunk_rows

PANDAS_INDEX = "__index_level_"
PROBE_ROWS = 8
BYTES_PER_VALUE = 4  # at least, since in the file a repeated value takes almost none

_encode = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode


def parquet_chunks(path: Path) -> Iterator[Chunk]:
    try:
        # Given a name, pyarrow would take some for URLs.
        with path.open("rb") as file:
            yield from _chunks(
                pq.ParquetFile(
                    file, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
                )
            )
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise UserError(f"the Parquet is cut short, corrupt or unsupported ({cause}).") from error


def _chunks(file: pq.ParquetFile) -> Iterator[Chunk]:
    check_columns(file.metadata.num_columns)
    fields = [field for field in file.schema_arrow if not field.name.startswith(PANDAS_INDEX)]
    kinds = {field.name: _with_times_as_text(field).type for field in fields}
    check_names(field.name for field in fields)
    # The sizes in the metadata count a long string once, however many rows have it.
    probe = next(file.iter_batches(PROBE_ROWS, use_threads=False), None)
    done, probed_bytes = 0, probe.nbytes // (2 * len(probe)) if probe else 0
    for index in range(file.num_row_groups):
        size = chunk_rows(max(probed_bytes, _row_bytes(file.metadata.row_group(index))))
        for batch in file.iter_batches(size, [index], use_threads=False):
            columns = [_plain(batch.column(name), kind) for name, kind in kinds.items()]
            rows = map(dict, map(zip, repeat(list(kinds)), zip(*columns, strict=True)))
            done += len(batch)
            yield Chunk(list(map(_encode, rows)), share_done=done / max(file.metadata.num_rows, 1))
    if done != file.metadata.num_rows:
        raise ValueError(f"{done} rows of {file.metadata.num_rows}")


def _plain(column: pa.Array, kind: pa.DataType) -> Any:
    if (
        column.type in (pa.float32(), pa.float64(), pa.int32(), pa.int64())
        and not column.null_count
    ):
        return np.from_dlpack(column).tolist()  # several times as quick
    return (column if column.type == kind else column.cast(kind)).to_pylist(
        maps_as_pydicts="strict"
    )


def _row_bytes(group: pq.RowGroupMetaData) -> int:
    values = sum(group.column(at).num_values for at in range(group.num_columns))
    return int(max(group.total_byte_size, BYTES_PER_VALUE * values) // max(group.num_rows, 1))


def _with_times_as_text(field: pa.Field) -> pa.Field:
    """Python's times have no nanoseconds, and no year after 9999."""
    kind = field.type
    if pa.types.is_duration(kind):
        kind = pa.int64()
    elif pa.types.is_temporal(kind):
        kind = pa.string()
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(_with_times_as_text, kind))
    elif pa.types.is_map(kind):
        kind = pa.map_(kind.key_field.with_type(pa.string()), _with_times_as_text(kind.item_field))
    elif hasattr(kind, "value_field"):  # every kind of list
        kind = pa.large_list(_with_times_as_text(kind.value_field))
    return field.with_type(kind)
