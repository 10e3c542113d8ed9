"""CSV cells, as JSON literals. Each cell has its own type, so that junk spoils no other."""

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from processor.arrays import Bools, Bytes
from processor.compiled import kernel
from processor.formats.json_number import read_number
from processor.strings import PADDING_BYTES, put

MAX_NUMBER_BYTES = 400
NULLS = {"", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None"}
NULLS |= {"inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity"}  # as from Parquet and .npy
NUMBER = "[-+\u2212]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?"
# 1,234 is a thousand in one country and about one in the next. Accountants write (5) or 5-.
GROUPS = "([,' \xa0\u202f]\\d{3})+([.,]\\d+)?|(\\.\\d{3}){1,2}|(\\.\\d{3})+,\\d+"
FULL_WIDTH = "[\uff0d\uff0e\uff10-\uff19]+"
UNCLEAR = f"[-+\u2212]?[1-9]\\d?\\d?({GROUPS})|{FULL_WIDTH}|" + r"\(\d[\d.,]*\)|\d[\d.,]*-"


def json_literals(cells: pa.Array, decimal_mark: str) -> tuple[pa.Array, list[int]]:
    """Also returns the positions of cells that are surely numbers, but not surely which."""
    cells = pc.ascii_trim_whitespace(cells)
    # Most numbers are JSON as they stand, which is exact and saves printing them.
    literals = cells if decimal_mark == "." else pc.replace_substring(cells, ",", ".")
    is_odd = _are_not_json_numbers(literals)
    if decimal_mark != ".":
        is_odd = pc.or_(is_odd, pc.match_substring(cells, "."))
    if not is_odd.true_count:
        return literals, []
    odd = pc.utf8_trim_whitespace(cells.filter(is_odd)).dictionary_encode()
    is_own = are(odd.dictionary, NUMBER.replace("[.,]", f"[{decimal_mark}]"))
    is_unclear = pc.and_not(are(odd.dictionary, UNCLEAR), is_own)
    fixed = _odd_literals(odd.dictionary, pc.and_not(are(odd.dictionary, NUMBER), is_unclear))
    unclear = pc.indices_nonzero(is_odd).filter(is_unclear.take(odd.indices))
    return pc.replace_with_mask(literals, is_odd, fixed.take(odd.indices)), unclear.to_pylist()


def _are_not_json_numbers(cells: pa.Array) -> pa.Array:
    _, offsets, text = cells.buffers()
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    bits = np.packbits(_scan(np.frombuffer(text or b"", np.uint8), ends), bitorder="little")
    return pa.Array.from_buffers(pa.bool_(), len(cells), [None, pa.py_buffer(bits)])


@kernel
def _scan(text: Bytes, ends: NDArray[np.int32]) -> Bools:
    is_odd = np.ones(len(ends) - 1, np.bool_)
    cell = np.zeros(MAX_NUMBER_BYTES + PADDING_BYTES, np.uint8)
    for i in range(len(is_odd)):
        length = ends[i + 1] - ends[i]
        if length <= MAX_NUMBER_BYTES:
            cell[put(cell, 0, text, ends[i], ends[i + 1])] = 0
            is_odd[i] = read_number(cell, 0)[0] != length
    return is_odd


def _odd_literals(cells: pa.Array, is_number: pa.Array) -> pa.Array:
    numbers = pc.replace_substring(cells.filter(is_number), ",", ".")
    floats = iter(pc.replace_substring(numbers, "\u2212", "-").cast(pa.float64()).to_pylist())
    values = [
        next(floats) if is_float else None if cell in NULLS else cell
        for cell, is_float in zip(cells.to_pylist(), is_number.to_pylist(), strict=True)
    ]
    return binary_array(list(map(msgspec.json.encode, values))).cast(pa.string())


def binary_array(values: list[bytes]) -> pa.Array:
    """`pa.array` would import pandas, which takes longer than reading a small file."""
    ends = np.cumsum([0, *map(len, values)], dtype=np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(values))]
    return pa.Array.from_buffers(pa.binary(), len(values), buffers)


def are(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^({pattern})$")
