"""A JSON number, read to the same float as Python reads it. Compiled, for json_scan."""

import numpy as np

from processor.arrays import Bytes
from processor.compiled import inlined

PLUS, MINUS, POINT, ZERO, LETTER_E = b"+-.0e"
LOWER_CASE = 32
POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # those that are exact
TOO_MANY_DIGITS = 4 * 10**18


@inlined
def byte_at(text: Bytes, at: int) -> int:
    return np.int64(text[np.uint64(at)])  # type: ignore[return-value]  # unsigned: no wrap-around


@inlined
def word_at(text: Bytes, at: int) -> int:
    """Eight bytes, the first lowest. It compiles to one load."""
    word = 0
    for step in range(8):
        word |= np.int64(text[np.uint64(at) + np.uint64(step)]) << 8 * step  # type: ignore[assignment]
    return word


@inlined
def read_number(text: Bytes, at: int, mark: int = POINT) -> tuple[int, float]:
    """Where it ends, or -1 if there is none; and its value, or NaN if that is too hard to round.

    `mark` may stand for the point, but not before three digits, where it may mean thousands.
    """
    sign, start = (-1.0, at + 1) if byte_at(text, at) == MINUS else (1.0, at)
    at, whole = _digits(text, start, 0)
    if at < 0 or (byte_at(text, start) == ZERO and at > start + 1):
        return -1, np.nan
    places = 0
    if byte_at(text, at) == POINT or byte_at(text, at) == mark:
        start = at + 1
        at, whole = _digits(text, start, whole)
        places = at - start
        if mark != POINT and places == 3 and byte_at(text, start - 1) == mark:
            return -1, np.nan
    if at >= 0 and byte_at(text, at) | LOWER_CASE == LETTER_E:
        mark = byte_at(text, at + 1)
        at, exponent = _digits(text, at + 1 + (mark == MINUS) + (mark == PLUS), 0)
        places += exponent if mark == MINUS else -exponent
    if at < 0 or whole == TOO_MANY_DIGITS or not 0 <= places < len(POWERS_OF_TEN):
        return at, np.nan
    return at, sign * _divide(whole, POWERS_OF_TEN[places])


@inlined
def _digits(text: Bytes, at: int, whole: int) -> tuple[int, int]:
    """Append the digits here to `whole`. There must be one."""
    start = at
    while ZERO <= byte_at(text, at) <= ZERO + 9:
        is_full = whole >= TOO_MANY_DIGITS // 10
        whole, at = TOO_MANY_DIGITS if is_full else whole * 10 + byte_at(text, at) - ZERO, at + 1
    return at if at > start else -1, whole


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
