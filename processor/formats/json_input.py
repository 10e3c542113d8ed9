"""Feature vectors as JSON: a bare array of numbers, or an object's numeric fields."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import starmap
from typing import Annotated, Any, TypedDict

import msgspec
import numpy as np

from processor.arrays import Floats
from processor.features.layout import MAX_FEATURES, MAX_MAGNITUDE, Layout, array_layout
from processor.formats.records import Batch, Reason, Rejection

Number = Annotated[float, msgspec.Meta(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
Reader = Callable[[Iterable[bytes]], Iterator[Iterable[float]]]

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def decode(batch: Batch, layout: Layout) -> tuple[Floats, dict[int, Rejection]]:
    """Return a row for each good record, and by position why each other has none."""
    values, rejections = batch.values, dict(batch.rejections)
    if rejections or not all(map(bytes.isascii, values)):
        values = [
            value if position not in rejections and _is_utf8(value) else b""
            for position, value in enumerate(values)
        ]
    width = len(layout.names)
    packed = starmap(struct.Struct(f"{width}d").pack, _reader(layout)(values))
    rows: list[bytes] = []
    failures = 0
    # The iterators run without Python code between records, and resume after a bad one.
    while len(rows) + failures < len(values):
        try:
            rows.extend(packed)
        except UNREADABLE as error:
            position = len(rows) + failures
            failures += 1
            if position not in rejections:
                rejections[position] = _explain(batch.values[position], layout, error)
    return np.frombuffer(b"".join(rows)).reshape(-1, width), rejections


def layout_of(value: bytes, features: tuple[str, ...] | None) -> Layout | Rejection:
    """A layout under which `value` decodes: the named features, or else all its numbers."""
    layout = Layout(features) if features else _numbers_in(value)
    if isinstance(layout, Rejection):
        return layout
    try:
        value.decode()
        next(_reader(layout)([value]))
    except UNREADABLE as error:
        return _explain(value, layout, error)
    return layout


@lru_cache(maxsize=64)
def _reader(layout: Layout) -> Reader:
    """Compile a decoder that takes the layout's numbers from each value and skips the rest."""
    if layout.is_array:
        array = msgspec.json.Decoder(tuple.__class_getitem__((Number,) * len(layout.names)))
        return lambda values: map(array.decode, values)
    attributes = {f"field_{column}": name for column, name in enumerate(layout.names)}
    try:
        fields = [(attribute, Number) for attribute in attributes]
        record = msgspec.defstruct("Record", fields, rename=attributes, gc=False)
    except ValueError:
        return _dict_reader(layout.names)
    decoder = msgspec.json.Decoder(record)
    return lambda values: map(msgspec.structs.astuple, map(decoder.decode, values))


def _dict_reader(names: Sequence[str]) -> Reader:
    """Slower, for names with quotes or backslashes, which a struct cannot have."""
    record: Any = TypedDict("Record", dict.fromkeys(names, Number))  # type: ignore[misc]
    decoder = msgspec.json.Decoder(record)

    def read(value: bytes) -> Iterable[float]:
        row: Any = decoder.decode(value)
        return [row[name] for name in names]

    return lambda values: map(read, values)


def _is_utf8(value: bytes) -> bool:
    """The decoders do not check the text that they skip, yet it goes into the output."""
    try:
        value.decode()
    except UnicodeDecodeError:
        return False
    return True


def _numbers_in(value: bytes) -> Layout | Rejection:
    try:
        record = msgspec.json.decode(value)
    except msgspec.ValidationError as error:
        return Rejection(Reason.WRONG_FIELDS, str(error))
    except RecursionError:
        return Rejection(Reason.TOO_LARGE, "the JSON is nested too deeply")
    except UNREADABLE as error:
        return Rejection(Reason.NOT_JSON, str(error))

    if isinstance(record, dict):
        names = tuple(name for name, field in record.items() if type(field) in (int, float))
        width = len(names)
    else:
        is_vector = isinstance(record, list) and not {int, float}.isdisjoint(map(type, record))
        width = len(record) if is_vector else 0
    if not width:
        return Rejection(Reason.NO_NUMBERS, "no array of numbers, and no numeric field")
    if width > MAX_FEATURES:
        return Rejection(Reason.TOO_LARGE, f"{width} features; the limit is {MAX_FEATURES}")
    return Layout(names) if isinstance(record, dict) else array_layout(width)


def _explain(value: bytes, layout: Layout, error: Exception) -> Rejection:
    found = _numbers_in(value)
    if isinstance(found, Rejection):
        return found
    if found.is_array and layout.is_array and found != layout:
        return Rejection(
            Reason.WRONG_LENGTH, f"{len(found.names)} values; the model has {len(layout.names)}"
        )
    return Rejection(Reason.WRONG_FIELDS, str(error))
