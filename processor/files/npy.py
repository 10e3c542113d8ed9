"""A NumPy array, as a JSON record for each index of its first axis."""

from collections.abc import Iterator
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import Any

import msgspec
import numpy as np
from numpy.lib.format import open_memmap
from numpy.typing import NDArray

from processor.errors import UserError
from processor.files.chunk import CHUNK_BYTES, MAX_ROW_BYTES, Chunk, check_columns, chunk_rows

# NumPy reads the header as a Python literal, which can fail in all these ways.
DAMAGED = (ValueError, TypeError, SyntaxError, TokenError, OverflowError, RecursionError)


def npy_chunks(path: Path) -> Iterator[Chunk]:
    whole = _open(path)
    row_bytes = whole.nbytes // len(whole)
    if row_bytes > MAX_ROW_BYTES:
        raise UserError(f"each row is over the limit of {MAX_ROW_BYTES >> 20} MiB.")
    check_columns(prod(whole.shape[1:]) * len(whole.dtype.names or "1"))
    step = chunk_rows(2 * row_bytes + len("".join(whole.dtype.names or "")))
    order: Any = "F" if np.isfortran(whole) else "C"
    for start in range(0, len(whole), step):
        # Pages stay in memory for as long as their map, so each chunk has its own.
        mapped = np.memmap(path, whole.dtype, "r", whole.offset, whole.shape, order)
        rows = mapped[start : start + step]
        records = _plain(rows if rows.dtype.names else rows.reshape(len(rows), -1))
        values = list(map(msgspec.json.encode, records))
        yield Chunk(values, share_done=(start + len(rows)) / len(whole))


def _open(path: Path) -> np.memmap[Any, Any]:
    try:
        whole: np.memmap[Any, Any] = open_memmap(path, "r", max_header_size=CHUNK_BYTES)
    except DAMAGED as error:
        raise UserError(
            f"the .npy is cut short, corrupt or holds Python objects ({str(error)[:100]})."
        ) from error
    if not (whole.ndim and whole.nbytes):
        raise UserError(f"an array of shape {whole.shape} has no rows of values.")
    if whole.offset + whole.nbytes != path.stat().st_size:
        raise UserError("more bytes follow its array. Save one array to a file.")
    return whole


def _plain(array: NDArray[Any]) -> list[Any]:
    """Nested lists of what JSON can hold."""
    if array.dtype.names and array.ndim > 1:
        return list(map(_plain, array))
    if names := array.dtype.names:
        columns = [_plain(array[name]) for name in names]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    match array.dtype.kind:
        case "f":
            array = array.astype(np.float64)
        case "M" | "m":
            array = np.where(np.isnat(array), np.array(None), array.astype(str))
        case "S":
            array = np.strings.decode(array, errors="replace")
        case "c" | "V":
            raise UserError(f"it holds {array.dtype} values. Save real numbers.")
    return list(array.tolist())
