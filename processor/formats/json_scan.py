"""Find the values at given paths in JSON texts, without making Python objects.

Every format comes through here as JSON, so features are extracted in one way only. A path is
known by a 64-bit hash of its steps. Positions are -1 once a text is declined.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from processor.arrays import Bools, Bytes, Floats, Ints
from processor.compiled import inlined, kernel
from processor.features.paths import Path
from processor.formats.json_number import byte_at, word_at
from processor.formats.json_syntax import (
    BACKSLASH,
    CLOSE_ARRAY,
    COLON,
    COMMA,
    OPEN_ARRAY,
    OPEN_OBJECT,
    read_scalar,
    skip_space,
    string_end,
)
from processor.formats.records import MAX_DEPTH
from processor.strings import Strings, cut

ROOT, NO_SLOT = 1, -1
# Neither can be a byte, so ("ab",), ("a", "b") and ("a", 98) all differ.
KEY_STEP, INDEX_STEP = 256, 257
# The columns of the stack of open objects and arrays.
PATH, START, CLOSER, MEMBERS = range(4)
# The columns of a step: the text before a scalar, and where the scalar goes.
GAP_START, GAP_END, SLOT, EXTRA = range(4)
MAX_STEPS = 2**15

# The hook reads 1e999, which msgspec by itself refuses.
_decode = msgspec.json.Decoder(float_hook=float).decode


@dataclass(frozen=True)
class Cells:
    """A row for each text, and a slot for each path."""

    slots: dict[Path, int]
    text: Bytes
    is_read: Bools
    numbers: Floats  # NaN where there is anything but a plain number, quoted or not
    spans: NDArray[np.int32]  # (n, slots, 2) in `text`; zeros where absent or null
    extras: Ints  # a hash of the other fields that have a value

    def tokens(self, path: Path, rows: Ints | slice = slice(None)) -> list[bytes]:
        """The values as JSON; empty where absent or null."""
        return self._cut(self.spans[rows, self.slots[path]])

    def first_tokens(self, paths: Sequence[Path]) -> list[bytes]:
        """For each text, the token at the first of these paths that it has."""
        spans = self.spans[:, [self.slots[path] for path in paths]]
        return self._cut(spans[np.arange(len(spans)), (spans[:, :, 1] > 0).argmax(axis=1)])

    def _cut(self, spans: NDArray[np.int32]) -> list[bytes]:
        return cut(self.text, *spans.T.astype(np.int64, order="C"))


def read_token(token: bytes) -> Any:
    return _decode(token) if token else None


class Scanner:
    def __init__(self, paths: Sequence[Path], arrays: Sequence[Path] = ()) -> None:
        """Of `arrays`, the number is the length, and the token may be a like array's."""
        self.slots = {path: slot for slot, path in enumerate(dict.fromkeys([*paths, *arrays]))}
        self._is_counted = np.isin(range(len(self.slots)), [self.slots[path] for path in arrays])
        self._table = np.full((8 << len(self.slots).bit_length(), 2), NO_SLOT)
        for path, slot in self.slots.items():
            _insert(self._table, np.array(_symbols(path), np.int64), slot)

    def scan(self, texts: Sequence[bytes], is_checked: bool = True) -> Cells:
        """Texts that msgspec has written are declined only for their depth.

        Others are also declined if they are not valid JSON, have an escape in a key or one that may
        be a surrogate, or may be a list of records. Whether they are UTF-8 is left to the caller.
        """
        # A zero byte follows each text and is valid nowhere, so no loop can run past one.
        packed = Strings.of(texts).packed
        found = _scan(*packed, self._table, self._is_counted, is_checked)
        return Cells(self.slots, packed.text, *found)


def _symbols(path: Path) -> list[int]:
    symbols: list[int] = []
    for step in path:
        is_index = isinstance(step, int)
        symbols += [INDEX_STEP + int(step)] if is_index else [KEY_STEP, *_as_written(str(step))]
    return symbols


def _as_written(key: str) -> bytes:
    return msgspec.json.encode(key.encode(errors="replace").decode())[1:-1]


@inlined
def _extend(path: int, symbol: int) -> int:
    return int(np.int64(np.uint64(path ^ symbol) * np.uint64(0x9E3779B97F4A7C15)))


@inlined
def _place_of(table: Ints, path: int) -> int:
    """In an open-addressed table of (path, slot): where the path is, or would go."""
    place = (path >> 40) & (len(table) - 1)
    while table[place, 1] != NO_SLOT and table[place, 0] != path:
        place = (place + 1) & (len(table) - 1)
    return place


@kernel
def _insert(table: Ints, symbols: Ints, slot: int) -> None:
    path = ROOT
    for symbol in symbols:
        path = _extend(path, symbol)
    table[_place_of(table, path)] = (path, slot)


@kernel
def _scan(
    text: Bytes, starts: Ints, ends: Ints, table: Ints, is_counted: Bools, is_checked: bool
) -> tuple[Bools, Floats, NDArray[np.int32], Ints]:
    count, slots = len(starts), len(is_counted)
    is_read, numbers = np.ones(count, np.bool_), np.empty((count, slots))
    spans, extras = np.empty((count, slots, 2), np.int32), np.empty(count, np.int64)
    stack, steps = np.empty((MAX_DEPTH, 4), np.int64), np.empty((MAX_STEPS, 4), np.int64)
    walked = step_count = min(count, 0)  # for a literal 0, Numba would compile _retrace twice
    for i in range(count):
        if step_count:
            end, extras[i] = _retrace(
                text, starts[i], steps, step_count, is_checked, numbers, spans, walked, i
            )
            if end == ends[i]:
                continue
        numbers[i], spans[i], walked = np.nan, 0, i
        end, extras[i], step_count = _walk(
            text, starts[i], table, is_counted, is_checked, stack, steps, numbers, spans, i
        )
        if end != ends[i]:
            is_read[i], numbers[i], spans[i], step_count = False, np.nan, 0, 0
    return is_read, numbers, spans, extras


@inlined
def _retrace(
    text: Bytes,
    at: int,
    steps: Ints,
    step_count: int,
    is_checked: bool,
    numbers: Floats,
    spans: NDArray[np.int32],
    walked: int,
    i: int,
) -> tuple[int, int]:
    """As `_walk`, for a text that differs from the walked one only in its scalars. Most do."""
    for slot in range(numbers.shape[1]):
        numbers[i, slot] = numbers[walked, slot]
    own_spans, walked_spans = spans[i], spans[walked]
    for slot in range(numbers.shape[1]):
        own_spans[slot, 0], own_spans[slot, 1] = walked_spans[slot, 0], walked_spans[slot, 1]
    extras = 0
    for step in range(step_count):
        gap, length = steps[step, GAP_START], steps[step, GAP_END] - steps[step, GAP_START]
        if not _are_same(text, at, gap, length):
            break
        start = at + length
        if step == step_count - 1:
            return start, extras
        at, number, is_null = read_scalar(text, start, is_checked)
        if at < 0:
            break
        if steps[step, SLOT] != NO_SLOT:
            own = np.uint64(steps[step, SLOT])
            numbers[i, own] = number
            spans[i, own, 0], spans[i, own, 1] = (0, 0) if is_null else (start, at)
        elif not is_null:
            extras ^= steps[step, EXTRA]
    return -1, 0


@inlined
def _are_same(text: Bytes, one: int, other: int, length: int) -> bool:
    while length > 7:
        if word_at(text, one) != word_at(text, other):
            return False
        one, other, length = one + 8, other + 8, length - 8
    return not (word_at(text, one) ^ word_at(text, other)) & ~(-1 << 8 * length)


@inlined
def _walk(
    text: Bytes,
    at: int,
    table: Ints,
    is_counted: Bools,
    is_checked: bool,
    stack: Ints,
    steps: Ints,
    numbers: Floats,
    spans: NDArray[np.int32],
    i: int,
) -> tuple[int, int, int]:
    """Fill row i from the object or array here, and note the steps to each scalar and the end.

    Returns where it ends, its extras, and the count of steps, or 0 if they cannot be retraced.
    """
    step, steps[0, GAP_START], can_retrace = 0, at, True
    at, path, top, extras = skip_space(text, at), ROOT, -1, 0
    while True:
        # A value starts here.
        start, first = at, byte_at(text, at)
        if first == OPEN_OBJECT or first == OPEN_ARRAY:  # noqa: SIM109  # a tuple is slower
            may_be_record = top == 0 or (top == 1 and first == OPEN_OBJECT)
            is_listed = may_be_record and stack[top, CLOSER] == CLOSE_ARRAY
            if top + 1 == MAX_DEPTH or (is_listed and not is_checked):
                return -1, 0, 0
            top, at = top + 1, at + 1
            stack[top, PATH], stack[top, START] = path, start
            stack[top, CLOSER], stack[top, MEMBERS] = first + (CLOSE_ARRAY - OPEN_ARRAY), 0
        else:
            at, number, is_null = read_scalar(text, at, is_checked)
            if at < 0 or top < 0:
                return -1, 0, 0
            slot, extra = table[_place_of(table, path), 1], _extend(path, path >> 32)
            if slot != NO_SLOT:
                numbers[i, slot] = np.nan if is_counted[slot] else number
                spans[i, slot, 0], spans[i, slot, 1] = (0, 0) if is_null else (start, at)
                can_retrace &= not is_counted[slot]
            elif not is_null:
                extras ^= extra
            steps[step, GAP_END], steps[step, SLOT], steps[step, EXTRA] = start, slot, extra
            step = min(step + 1, MAX_STEPS - 1)
            steps[step, GAP_START] = at

        at = skip_space(text, at)
        while byte_at(text, at) == stack[top, CLOSER]:
            slot = table[_place_of(table, stack[top, PATH]), 1]
            if slot != NO_SLOT:
                numbers[i, slot] = stack[top, MEMBERS] if is_counted[slot] else np.nan
                spans[i, slot, 0], spans[i, slot, 1] = stack[top, START], at + 1
                can_retrace &= is_counted[slot]
            top, at = top - 1, skip_space(text, at + 1)
            if top < 0:
                steps[step, GAP_END] = at
                return at, extras, step + 1 if can_retrace and step < MAX_STEPS - 1 else 0

        # The next member of the innermost object or array.
        members = stack[top, MEMBERS]
        if members:
            if byte_at(text, at) != COMMA:
                return -1, 0, 0
            at = skip_space(text, at + 1)
        stack[top, MEMBERS] = members + 1
        if stack[top, CLOSER] == CLOSE_ARRAY:
            path = _extend(stack[top, PATH], INDEX_STEP + members)
        else:
            at, path = _key(text, at, stack[top, PATH], is_checked)
            if at < 0:
                return -1, 0, 0


@inlined
def _key(text: Bytes, at: int, parent: int, is_checked: bool) -> tuple[int, int]:
    """Where the value after this key starts, and its path."""
    end, path = string_end(text, at), _extend(parent, KEY_STEP)
    if end < 0:
        return -1, 0
    for inside in range(at + 1, end - 1):
        if byte_at(text, inside) == BACKSLASH and not is_checked:
            return -1, 0
        path = _extend(path, byte_at(text, inside))
    colon = skip_space(text, end)
    return skip_space(text, colon + 1) if byte_at(text, colon) == COLON else -1, path
