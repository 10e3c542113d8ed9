"""Lists of byte strings, to and from kernels, with no Python call for each string.

MessagePack is the go-between: msgspec writes or reads a whole list in one call.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from processor.arrays import Bytes, Ints
from processor.compiled import inlined, kernel, template

NIL, BIN8, BIN32, ARRAY16, ARRAY32 = 0xC0, 0xC4, 0xC6, 0xDC, 0xDD
HEAD_BYTES = 5  # of a written list, and of each string in it
PADDING_BYTES = 16  # so that a kernel may read a word at a time

Putter = Callable[[Bytes, int, Bytes, int, int], int]  # as `put`

_encoder, _decode = msgspec.msgpack.Encoder(), msgspec.msgpack.Decoder().decode


class Packed(NamedTuple):
    text: Bytes  # with zeros between the strings and after them
    starts: Ints
    ends: Ints


class Strings(list[Any]):
    """Byte strings that are packed at most once, so never change one. None counts as empty."""

    @classmethod
    def of(cls, strings: Iterable[bytes | None]) -> "Strings":
        return strings if isinstance(strings, cls) else cls(strings)

    @cached_property
    def packed(self) -> Packed:
        _encoder.encode_into(self, buffer := bytearray())
        buffer += bytes(PADDING_BYTES)
        text = np.frombuffer(buffer, np.uint8)
        return Packed(text, *_find(text, len(self)))

    @cached_property
    def longest(self) -> int:
        return int((self.packed.ends - self.packed.starts).max(initial=0))

    @property
    def is_utf8(self) -> bool:
        return bool(self.packed.text.max() < 128) or is_utf8(self.packed.text.tobytes())


def is_utf8(text: bytes) -> bool:
    return text.decode(errors="ignore").encode() == text


def cut(text: Bytes, starts: Ints, ends: Ints) -> list[bytes]:
    return unpack(_cut(text, starts, ends))


def constant(text: bytes) -> Bytes:
    return np.frombuffer(text, np.uint8)


def unpack(written: Bytes) -> list[bytes]:
    """What a kernel has written with `begin_list` and `end_string`."""
    strings: list[bytes] = _decode(written.data)
    return strings


@kernel
def _find(text: Bytes, count: int) -> tuple[Ints, Ints]:
    starts, ends = np.empty(count, np.int64), np.empty(count, np.int64)
    at = 5 if text[0] == ARRAY32 else 3 if text[0] == ARRAY16 else 1
    for head in range(at):
        text[head] = 0
    for i in range(count):
        start, length = at + 1 + (0 if text[at] == NIL else 1 << (text[at] - BIN8)), 0
        text[at] = 0
        for head in range(at + 1, start):
            length, text[head] = length << 8 | text[head], 0
        starts[i], ends[i], at = start, start + length, start + length
    return starts, ends


@kernel
def _cut(text: Bytes, starts: Ints, ends: Ints) -> Bytes:
    return put_each(put, (ends - starts).sum(), text, starts, ends)


@template
def put_each(put_one: Putter, room: int, text: Bytes, starts: Ints, ends: Ints) -> Bytes:
    """For `unpack`: what `put_one` makes of each string, which in all must fit in `room` bytes."""
    out = np.empty(HEAD_BYTES * (1 + len(starts)) + room, np.uint8)
    head = begin_list(out, len(starts))
    for i in range(len(starts)):
        head = end_string(out, head, put_one(out, head + HEAD_BYTES, text, starts[i], ends[i]))
    return out[:head]


@inlined
def begin_list(out: Bytes, count: int) -> int:
    """Returns where the first string's head goes. Its bytes go HEAD_BYTES after that."""
    _put_head(out, 0, ARRAY32, count)
    return HEAD_BYTES


@inlined
def end_string(out: Bytes, head: int, end: int) -> int:
    """Returns where the next string's head goes."""
    _put_head(out, head, BIN32, end - head - HEAD_BYTES)
    return end


@inlined
def put(out: Bytes, at: int, text: Bytes, start: int, end: int) -> int:
    """Copy a part of `text` to `at`, and return where the copy ends."""
    for step in range(end - start):
        out[np.uint64(at + step)] = text[np.uint64(start + step)]  # unsigned, to vectorise
    return at + end - start


@inlined
def put_all(out: Bytes, at: int, text: Bytes) -> int:
    return put(out, at, text, 0, len(text))


@inlined
def put_byte(out: Bytes, at: int, byte: int) -> int:
    out[np.uint64(at)] = byte
    return at + 1


@inlined
def _put_head(out: Bytes, at: int, kind: int, length: int) -> None:
    out[at] = kind
    for step in range(1, HEAD_BYTES):
        out[np.uint64(at + step)] = length >> (32 - 8 * step) & 255
