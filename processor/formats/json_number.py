"""A JSON number, read to the same float as Python reads it. Compiled, for json_scan."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from processor.arrays import Bytes
from processor.compiled import inlined

PLUS, MINUS, POINT, ZERO, LETTER_E = b"+-.0e"
LOWER_CASE = 32
POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # those that are exact
TOO_MANY_DIGITS = 4 * 10**18
STEPS = 10 ** np.arange(9)
ROOM = TOO_MANY_DIGITS // STEPS
# In each byte of a word. Only a value over 9 reaches the high bit when 118 is added.
ZEROS, TO_HIGH_BIT, HIGH_BITS = (np.uint64(byte * 0x0101010101010101) for byte in (ZERO, 118, 128))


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
        at, whole = _long_digits(text, start, whole)
        places = at - start
        if mark != POINT and places == 3 and byte_at(text, start - 1) == mark:
            return -1, np.nan
    if at >= 0 and byte_at(text, at) | LOWER_CASE == LETTER_E:
        first = byte_at(text, at + 1)
        at, exponent = _digits(text, at + 1 + (first == MINUS) + (first == PLUS), 0)
        places += exponent if first == MINUS else -exponent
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
def _long_digits(text: Bytes, at: int, whole: int) -> tuple[int, int]:
    """As `_digits`, but a word at a time. Then no branch has to guess where the digits end."""
    start, count = at, 8
    while count == 8:
        values = np.uint64(word_at(text, at)) ^ ZEROS
        others = (values | values + TO_HIGH_BIT) & HIGH_BITS
        count = int(np.int64(trailing_zeros(others))) >> 3  # type: ignore[call-arg]
        half_shift = np.uint64(32 - 4 * count)  # a shift by all 64 bits is undefined
        number = _of_eight_digits(values << half_shift << half_shift)
        whole = TOO_MANY_DIGITS if whole >= ROOM[count] else whole * STEPS[count] + number
        at += count
    return at if at > start else -1, whole


@inlined
def _of_eight_digits(values: np.uint64) -> int:
    """One is in each byte, the first lowest. Neighbours are joined in pairs, three times over."""
    twos = (values * np.uint64(10 << 8 | 1) >> np.uint64(8)) & np.uint64(0x00FF00FF00FF00FF)
    fours = (twos * np.uint64(100 << 16 | 1) >> np.uint64(16)) & np.uint64(0x0000FFFF0000FFFF)
    return int(np.int64(fours * np.uint64(10_000 << 32 | 1) >> np.uint64(32)))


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
