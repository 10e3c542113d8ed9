"""Lines of CSV, as arrays. On a topic there is no header, so cells are known by position.

A cell is a number only if JSON can hold it as written. Others, such as 2,5 or NA, stay text, which
the extractor reads as it does in any JSON.
"""

import csv
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from processor.arrays import Bytes, Ints
from processor.compiled import inlined, kernel
from processor.errors import UnreadableError
from processor.formats.format import Format, as_text, as_written
from processor.formats.json_number import byte_at, read_number
from processor.formats.json_scan import BACKSLASH, COMMA, NEWLINE, QUOTE, RETURN, SPACE, SPOILED
from processor.strings import (
    HEAD_BYTES,
    Strings,
    begin_list,
    constant,
    end_string,
    put,
    put_all,
    put_byte,
    unpack,
)

# A comma comes last, since beside any of the others it is a decimal mark.
SEPARATORS = "\t;|,"
_NUMERIC_CELL = re.compile(
    rb'(?:^|[\t;|,])[ "]*+[-+]?[\d.]++(?:[eE][-+]?\d++)?[ "]*+\r?(?:$|[\t;|,])', re.M
)
_QUOTED = re.compile(r'"[^"]*+"')

_RANKS = np.array([SEPARATORS[::-1].find(chr(byte)) for byte in range(256)])
_NULL = constant(b"null")
OPEN_ARRAY, CLOSE_ARRAY, BYTE_ORDER_MARK = b"[]\xef"


def _parse(source: bytes) -> list[Any]:
    line = as_text(source)
    separator = next(filter(_QUOTED.sub("", line).__contains__, SEPARATORS), ",")
    try:
        [cells] = csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True)
    except csv.Error as error:
        raise UnreadableError(f"not a line of CSV: {error}") from None
    return [as_written(cell) or cell or None for cell in (cell.strip(" ") for cell in cells)]


def _split(message: bytes) -> list[bytes]:
    return list(filter(bytes.strip, message.splitlines())) or [message]


def _fits(message: bytes) -> bool:
    return not message.lstrip().startswith((b"{", b"[")) and bool(_NUMERIC_CELL.search(message))


def _transcribe(lines: Sequence[bytes]) -> list[bytes]:
    return unpack(_put_lines(*Strings.of(lines).packed))


@kernel
def _put_lines(text: Bytes, starts: Ints, ends: Ints) -> Bytes:
    out = np.empty(8 * (len(text) + len(starts)), np.uint8)
    head = begin_list(out, len(starts))
    for i in range(len(starts)):
        head = end_string(out, head, _put_line(out, head + HEAD_BYTES, text, starts[i], ends[i]))
    return out[:head]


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


CSV = Format(_fits, _parse, _transcribe, _split)
