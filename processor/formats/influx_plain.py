"""The usual lines of Influx line protocol, straight to JSON. Anything else spoils its text."""

from collections.abc import Sequence

from processor.arrays import Bytes, Ints
from processor.compiled import inlined, kernel
from processor.formats.json_number import MINUS, ZERO, byte_at, read_number, word_at
from processor.formats.json_syntax import (
    BACKSLASH,
    CLOSE_OBJECT,
    COLON,
    COMMA,
    NEWLINE,
    QUOTE,
    SPACE,
    SPOILED,
)
from processor.strings import Strings, constant, put, put_all, put_byte, put_each, unpack

EQUALS, COMMENT, SIGNED, UNSIGNED = b"=#iu"
NAME, TAGS, FIELDS, TIMESTAMP, NULL = map(
    constant, (b'{"name":', b',"tags":{', b'},"fields":{', b'},"timestamp":', b"null")
)
TRUE, FALSE = (int.from_bytes(word, "little") for word in (b"true", b"false"))
MAX_TIMESTAMP_DIGITS = 19


def transcribe(lines: Sequence[bytes]) -> list[bytes]:
    return unpack(_put_lines(*Strings.of(lines).packed))


@kernel
def _put_lines(text: Bytes, starts: Ints, ends: Ints) -> Bytes:
    return put_each(_put_line, 8 * len(text) + 80 * len(starts), text, starts, ends)


@inlined
def _put_line(out: Bytes, to: int, text: Bytes, at: int, end: int) -> int:
    start = to
    if byte_at(text, at) == COMMENT or byte_at(text, at) > 127:  # perhaps a byte order mark
        return start
    to, at = _put_name(out, put_all(out, to, NAME), text, at, is_key=False)
    to = put_all(out, to, TAGS)
    if byte_at(text, at) == COMMA:
        to, at = _put_pairs(out, to, text, at + 1, are_fields=False)
    if byte_at(text, at) != SPACE:
        return start
    to, at = _put_pairs(out, put_all(out, to, FIELDS), text, at + 1, are_fields=True)
    to = put_all(out, to, TIMESTAMP)
    if byte_at(text, at) == SPACE:
        stamp, at = at + 1, _integer_end(text, at + 1)
        to = put(out, to, text, stamp, at) if at - stamp <= MAX_TIMESTAMP_DIGITS else to
    else:
        to = put_all(out, to, NULL)
    is_whole = at + (byte_at(text, at) == NEWLINE) == end
    return put_byte(out, to, CLOSE_OBJECT) if is_whole else start


@inlined
def _put_pairs(out: Bytes, to: int, text: Bytes, at: int, are_fields: bool) -> tuple[int, int]:
    """Like each of these helpers, it returns where its writing and its reading end."""
    while True:
        to, at = _put_name(out, to, text, at, is_key=True)
        if byte_at(text, at) != EQUALS:
            return put_byte(out, to, SPOILED), at
        to, at = put_byte(out, to, COLON), at + 1
        if are_fields:
            to, at = _put_value(out, to, text, at)
        else:
            to, at = _put_name(out, to, text, at, is_key=False)
        if byte_at(text, at) != COMMA:
            return to, at
        to, at = put_byte(out, to, COMMA), at + 1


@inlined
def _put_name(out: Bytes, to: int, text: Bytes, at: int, is_key: bool) -> tuple[int, int]:
    start, to = at, put_byte(out, to, QUOTE)
    while True:
        byte = byte_at(text, at)
        if byte <= SPACE or byte == COMMA or (byte == EQUALS and is_key):
            return put_byte(out, to, QUOTE if at > start else SPOILED), at
        if byte == BACKSLASH and byte_at(text, at + 1) in (SPACE, COMMA, EQUALS):
            byte, at = byte_at(text, at + 1), at + 1
        to, at = put_byte(out, to, SPOILED if byte in (QUOTE, BACKSLASH) else byte), at + 1


@inlined
def _put_value(out: Bytes, to: int, text: Bytes, start: int) -> tuple[int, int]:
    end = _integer_end(text, start)
    if byte_at(text, end) in (SIGNED, UNSIGNED):
        return put(out, to, text, start, end), end + 1
    end = read_number(text, start)[0]
    if end < 0:
        end = _string_end(text, start) if byte_at(text, start) == QUOTE else _word_end(text, start)
    return put(out, to, text, start, end), end


@inlined
def _integer_end(text: Bytes, at: int) -> int:
    at += byte_at(text, at) == MINUS
    while ZERO <= byte_at(text, at) <= ZERO + 9:
        at += 1
    return at


@inlined
def _string_end(text: Bytes, at: int) -> int:
    """It stops short, and so leaves the string open, at an escape that JSON reads differently."""
    at += 1
    while byte_at(text, at) >= SPACE and byte_at(text, at) != QUOTE:
        if byte_at(text, at) == BACKSLASH and byte_at(text, at + 1) not in (QUOTE, BACKSLASH):
            return at
        at += 2 if byte_at(text, at) == BACKSLASH else 1
    return at + (byte_at(text, at) == QUOTE)


@inlined
def _word_end(text: Bytes, at: int) -> int:
    word = word_at(text, at)
    return at + (4 if word & (2**32 - 1) == TRUE else 5 if word & (2**40 - 1) == FALSE else 0)
