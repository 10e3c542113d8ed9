"""A shortcut for the commonest records, which takes their numbers without making Python objects.

It reads arrays of numbers, and flat objects that have every feature, in order, and otherwise only
numbers and plain ASCII strings. It declines anything else, valid or not, and json_input decides.
Positions are -1 once a record is declined.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from processor.arrays import Bools, Floats, Ints
from processor.compiled import inlined, kernel
from processor.features.layout import Layout

Bytes = NDArray[np.uint8]

SPACE, QUOTE, BACKSLASH, COMMA, COLON, MINUS, POINT, ZERO, LETTER_E = b' "\\,:-.0e'
OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY = b"{}[]"
POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # those that are exact


def scan(values: Sequence[bytes], layout: Layout) -> tuple[Floats, Bools]:
    """A row for each value, and which of them were read."""
    # A zero byte is valid nowhere, so no loop can run past one.
    text = np.frombuffer(b"\0".join([*values, b""]), np.uint8)
    lengths = np.fromiter(map(len, values), np.int64, len(values))
    return _scan(text, lengths, *_keys(layout), layout.is_array)


@lru_cache(maxsize=16)
def _keys(layout: Layout) -> tuple[Bytes, Ints]:
    names = [name.encode(errors="replace") for name in layout.names]
    return np.frombuffer(b"".join(names), np.uint8), np.cumsum([0, *map(len, names)])


@kernel
def _scan(
    text: Bytes, lengths: Ints, keys: Bytes, key_starts: Ints, is_array: bool
) -> tuple[Floats, Bools]:
    rows, is_read = np.empty((len(lengths), len(key_starts) - 1)), np.empty(len(lengths), np.bool_)
    start = 0
    for i in range(len(lengths)):
        is_read[i] = _record(text, start, keys, key_starts, is_array, rows, i) == start + lengths[i]
        start += lengths[i] + 1
    return rows, is_read


@inlined
def _record(
    text: Bytes, at: int, keys: Bytes, key_starts: Ints, is_array: bool, rows: Floats, i: int
) -> int:
    column, width = 0, rows.shape[1]
    opener = OPEN_ARRAY if is_array else OPEN_OBJECT
    while _byte(text, at) == opener:
        opener, at = COMMA, _after(text, at)
        is_feature = column < width
        if not is_array:
            end = _string_end(text, at)
            if end < 0 or _byte(text, end) != COLON:
                return -1
            is_feature = is_feature and _is_key(text, at, end, keys, key_starts, column)
            for other in range(0 if is_feature else width):
                if _is_key(text, at, end, keys, key_starts, other):
                    return -1
            at = _after(text, end)
        if is_feature:
            at, rows[i, column] = _number(text, at)
            column += 1
        elif is_array:
            return -1
        else:
            at = _string_end(text, at) if _byte(text, at) == QUOTE else _number(text, at)[0]
        if at < 0:
            return -1
    is_closed = _byte(text, at) == (CLOSE_ARRAY if is_array else CLOSE_OBJECT)
    return at + 1 if is_closed and column == width else -1


@inlined
def _byte(text: Bytes, at: int) -> int:
    return np.int64(text[np.uint64(at)])  # type: ignore[return-value]  # unsigned: no wrap-around


@inlined
def _after(text: Bytes, at: int) -> int:
    return at + 2 if _byte(text, at + 1) == SPACE else at + 1


@inlined
def _string_end(text: Bytes, at: int) -> int:
    if _byte(text, at) != QUOTE:
        return -1
    at += 1
    while SPACE <= _byte(text, at) < 128 and _byte(text, at) != BACKSLASH:
        if _byte(text, at) == QUOTE:
            return at + 1
        at += 1
    return -1


@inlined
def _is_key(text: Bytes, at: int, end: int, keys: Bytes, key_starts: Ints, column: int) -> bool:
    first, length = key_starts[column], end - at - 2
    if length != key_starts[column + 1] - first:
        return False
    differences = 0
    for index in range(length):
        differences |= _byte(text, at + 1 + index) ^ _byte(keys, first + index)
    return differences == 0


@inlined
def _digits(text: Bytes, at: int, whole: int) -> tuple[int, int]:
    """Append the digits here to `whole`. There must be one, and no overflow."""
    start = at
    while ZERO <= _byte(text, at) <= ZERO + 9:
        if whole >= 4 * 10**17:
            return -1, 0
        whole, at = whole * 10 + _byte(text, at) - ZERO, at + 1
    return at if at > start else -1, whole


@inlined
def _number(text: Bytes, at: int) -> tuple[int, float]:
    sign, start = (-1.0, at + 1) if _byte(text, at) == MINUS else (1.0, at)
    at, whole = _digits(text, start, 0)
    if at < 0 or (_byte(text, start) == ZERO and at > start + 1):
        return -1, 0.0
    places = 0
    if _byte(text, at) == POINT:
        start = at + 1
        at, whole = _digits(text, start, whole)
        places = at - start
    if at >= 0 and _byte(text, at) == LETTER_E and _byte(text, at + 1) == MINUS:
        at, exponent = _digits(text, at + 2, 0)
        places += exponent
    if at < 0 or places >= len(POWERS_OF_TEN):
        return -1, 0.0
    value = _divide(whole, POWERS_OF_TEN[places])
    return at if value == value else -1, sign * value


@inlined
def _divide(whole: int, power: float) -> float:
    """The correctly rounded quotient, or NaN where that is too close to call."""
    high = float(whole)
    quotient = high / power
    if whole <= 2**53:  # both are exact, so this rounded once
        return quotient
    # Dekker's exact product gives what the division left over.
    product = quotient * power
    q, p = _upper_half(quotient), _upper_half(power)
    error = (q * p - product + q * (power - p) + (quotient - q) * p) + (quotient - q) * (power - p)
    rest = (high - product - error + (whole - int(high))) / power
    below, above = quotient + rest * (1 - 1e-9), quotient + rest * (1 + 1e-9)
    return below if below == above else np.nan


@inlined
def _upper_half(value: float) -> float:
    stretched = value * (2.0**27 + 1)
    return stretched - (stretched - value)
