"""The usual lines of CSV, straight to JSON. Anything else spoils its text."""

from collections.abc import Sequence

import numpy as np

from processor.arrays import Bytes, Ints
from processor.compiled import inlined, kernel
from processor.formats.json_number import byte_at, read_number
from processor.formats.json_syntax import (
    BACKSLASH,
    CLOSE_ARRAY,
    COMMA,
    NEWLINE,
    OPEN_ARRAY,
    QUOTE,
    RETURN,
    SPACE,
    SPOILED,
)
from processor.strings import Strings, constant, put, put_all, put_byte, put_each, unpack

# A comma comes last, since beside any of the others it is a decimal mark.
SEPARATORS = "\t;|,"
_RANKS = np.array([SEPARATORS[::-1].find(chr(byte)) for byte in range(256)])
_NULL = constant(b"null")
BYTE_ORDER_MARK = 0xEF  # its first byte


def transcribe(lines: Sequence[bytes]) -> list[bytes]:
    return unpack(_put_lines(*Strings.of(lines).packed))


@kernel
def _put_lines(text: Bytes, starts: Ints, ends: Ints) -> Bytes:
    return put_each(_put_line, 8 * (len(text) + len(starts)), text, starts, ends)


@inlined
def _put_line(out: Bytes, to: int, text: Bytes, at: int, end: int) -> int:
    while end > at and byte_at(text, end - 1) in (NEWLINE, RETURN):
        end -= 1
    if at == end or byte_at(text, at) == BYTE_ORDER_MARK:
        return to
    separator, to = _separator(text, at, end), put_byte(out, to, OPEN_ARRAY)
    while True:
        while byte_at(text, at) == SPACE:
            at += 1
        is_quoted = byte_at(text, at) == QUOTE
        start = at = at + is_quoted
        while at < end and byte_at(text, at) != (QUOTE if is_quoted else separator):
            at += 1
        to, at = _put_cell(out, to, text, start, at), at + is_quoted
        if at >= end or byte_at(text, at) != separator:
            return put_byte(out, to, CLOSE_ARRAY if at == end else SPOILED)
        to, at = put_byte(out, to, COMMA), at + 1


@inlined
def _separator(text: Bytes, start: int, end: int) -> int:
    separator, is_quoted = COMMA, False
    for at in range(start, end):
        byte = byte_at(text, at)
        is_quoted ^= byte == QUOTE
        if _RANKS[byte] > _RANKS[separator] and not is_quoted:
            separator = byte
    return separator


@inlined
def _put_cell(out: Bytes, to: int, text: Bytes, start: int, end: int) -> int:
    while start < end and byte_at(text, start) == SPACE:
        start += 1
    while start < end and byte_at(text, end - 1) == SPACE:
        end -= 1
    if start == end:
        return put_all(out, to, _NULL)
    if read_number(text, start)[0] == end:
        return put(out, to, text, start, end)
    to = put_byte(out, to, QUOTE)
    for at in range(start, end):
        byte = byte_at(text, at)
        to = put_byte(out, to, SPOILED if byte in (QUOTE, BACKSLASH) else byte)
    return put_byte(out, to, QUOTE)
