"""JSON's marks and scalars, for kernels. A position of -1 says that the text is not valid."""

import numpy as np

from processor.arrays import Bytes
from processor.compiled import inlined
from processor.formats.format import MAX_DIGITS
from processor.formats.json_number import LOWER_CASE, byte_at, read_number

SPACE, TAB, NEWLINE, RETURN, QUOTE, BACKSLASH, COMMA, COLON = b' \t\n\r"\\,:'
OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY = b"{}[]"
TRUE, FALSE, NULL = (int.from_bytes(word) for word in (b"true", b"false", b"null"))
SPOILED = 0  # valid nowhere, so the scanner declines a text that has it
IS_ESCAPE, IS_HEX = (
    np.isin(range(256), list(each)) for each in (b'"\\/bfnrt', b"0123456789abcdefABCDEF")
)
UNICODE, SURROGATE = b"ud"


@inlined
def skip_space(text: Bytes, at: int) -> int:
    while byte_at(text, at) <= SPACE and byte_at(text, at) in (SPACE, TAB, NEWLINE, RETURN):
        at += 1
    return at


@inlined
def string_end(text: Bytes, at: int) -> int:
    if byte_at(text, at) != QUOTE:
        return -1
    at += 1
    while byte_at(text, at) != QUOTE:
        if byte_at(text, at) == BACKSLASH:
            at += 1
            if not (IS_ESCAPE[byte_at(text, at)] or _is_code_point(text, at)):
                return -1
        elif byte_at(text, at) < SPACE:
            return -1
        at += 1
    return at + 1


@inlined
def _is_code_point(text: Bytes, at: int) -> bool:
    is_valid = byte_at(text, at) == UNICODE and byte_at(text, at + 1) | LOWER_CASE != SURROGATE
    for digit in range(at + 1, at + 5):
        is_valid &= IS_HEX[byte_at(text, digit)]
    return is_valid


@inlined
def read_scalar(text: Bytes, at: int, is_checked: bool) -> tuple[int, float, bool]:
    """Where it ends, its number or NaN, and whether it is null."""
    if byte_at(text, at) == QUOTE:
        end, number = read_number(text, at + 1, COMMA)
        if end >= 0 and byte_at(text, end) == QUOTE:
            return end + 1, number, False
        return string_end(text, at), np.nan, False
    end, number = read_number(text, at)
    if end >= 0 and (is_checked or end - at <= MAX_DIGITS):
        return end, number, False
    word, end = 0, at
    while end < at + 5 and ord("a") <= byte_at(text, end) <= ord("z"):
        word, end = word << 8 | byte_at(text, end), end + 1
    return end if word in (TRUE, FALSE, NULL) else -1, np.nan, word == NULL
