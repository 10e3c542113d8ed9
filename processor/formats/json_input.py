"""Feature vectors as JSON: a bare array of numbers, or an object's numeric fields."""

import math
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import starmap
from typing import Any, TypedDict

import msgspec
import numpy as np

from processor.arrays import Floats
from processor.features.layout import MAX_FEATURES, MAX_MAGNITUDE, Layout, array_layout
from processor.formats import json_scan
from processor.formats.records import Batch, Reason, Rejection

Number = float | None
Reader = Callable[[Iterable[bytes]], Iterator[Sequence[float | None]]]

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def decode(batch: Batch, layout: Layout) -> tuple[Floats, dict[int, Rejection]]:
    """Return a row for each good record, NaN where missing, and why each other has none."""
    rows, is_plain = json_scan.scan(batch.values, layout)
    rejections = dict(batch.rejections)
    if is_plain.all() and not rejections:
        return rows, rejections
    is_plain[list(rejections)] = False
    rest = np.flatnonzero(~is_plain).tolist()
    values = [b"" if position in rejections else batch.values[position] for position in rest]
    rows[rest], errors = _decode_any(values, layout)
    is_bad = np.isnan(rows).all(axis=1) | (np.abs(rows) > MAX_MAGNITUDE).any(axis=1)
    for index in np.flatnonzero(np.take(is_bad, rest)).tolist():
        if rest[index] not in rejections:
            problem = errors.get(index) or _problem_in(rows[rest[index]], layout)
            rejections[rest[index]] = _explain(values[index], layout, problem)
    return rows[~is_bad], rejections


def _decode_any(values: list[bytes], layout: Layout) -> tuple[Floats, dict[int, Exception]]:
    """A row for each value; all NaN where it has an error."""
    if not all(map(bytes.isascii, values)):
        values = [value if _is_utf8(value) else b"" for value in values]
    read, width = _reader(layout), len(layout.names)
    pack = struct.Struct(f"{width}d").pack
    packed, blank = starmap(pack, read(values)), pack(*[math.nan] * width)
    pieces: list[bytes] = []
    errors: dict[int, Exception] = {}
    # The iterators run without Python code between records, and resume after an unusual one.
    while len(pieces) < len(values):
        try:
            pieces.extend(packed)
        except struct.error:  # a null
            pieces.append(np.array(next(read([values[len(pieces)]])), float).tobytes())
        except UNREADABLE as error:
            errors[len(pieces)] = error
            pieces.append(blank)
    return np.frombuffer(b"".join(pieces)).reshape(-1, width), errors


def hopeless(batch: Batch, features: tuple[str, ...] | None) -> dict[int, Rejection]:
    """By position, the records that no model could label."""
    verdicts = (
        batch.rejections.get(position) or layout_of(value, features)
        for position, value in enumerate(batch.values)
    )
    return {at: verdict for at, verdict in enumerate(verdicts) if isinstance(verdict, Rejection)}


def layout_of(value: bytes, features: tuple[str, ...] | None) -> Layout | Rejection:
    """A layout under which `value` decodes: the named features, or else all its numbers."""
    layout = Layout(features) if features else _numbers_in(value)
    if isinstance(layout, Rejection):
        return layout
    try:
        value.decode()
        row = next(_reader(layout)([value]))
    except UNREADABLE as error:
        return _explain(value, layout, error)
    problem = _problem_in(row, layout)
    return _explain(value, layout, problem) if problem else layout


@lru_cache(maxsize=64)
def _reader(layout: Layout) -> Reader:
    """Compile a decoder that takes the layout's numbers from each value and skips the rest."""
    if layout.is_array:
        array = msgspec.json.Decoder(tuple.__class_getitem__((Number,) * len(layout.names)))
        return lambda values: map(array.decode, values)
    attributes = {f"field_{column}": name for column, name in enumerate(layout.names)}
    try:
        fields = [(attribute, Number, math.nan) for attribute in attributes]
        record = msgspec.defstruct("Record", fields, rename=attributes, gc=False)
    except ValueError:
        return _dict_reader(layout.names)
    decoder = msgspec.json.Decoder(record)
    return lambda values: map(msgspec.structs.astuple, map(decoder.decode, values))


def _dict_reader(names: Sequence[str]) -> Reader:
    """Slower, for names with quotes or backslashes, which a struct cannot have."""
    record: Any = TypedDict("Record", dict.fromkeys(names, Number), total=False)  # type: ignore[misc]
    decoder = msgspec.json.Decoder(record)

    def read(value: bytes) -> Sequence[float | None]:
        row: Any = decoder.decode(value)
        return [row.get(name) for name in names]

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


def _problem_in(row: Iterable[float | None], layout: Layout) -> str | None:
    sizes = [abs(number) for number in row if number is not None and not math.isnan(number)]
    if not sizes:
        return f"it has none of {list(layout.names[:5])}"
    return f"a value is beyond ±{MAX_MAGNITUDE:g}" if max(sizes) > MAX_MAGNITUDE else None


def _explain(value: bytes, layout: Layout, problem: object) -> Rejection:
    found = _numbers_in(value)
    if isinstance(found, Rejection):
        return found
    if found.is_array and layout.is_array and found != layout:
        return Rejection(
            Reason.WRONG_LENGTH, f"{len(found.names)} values; the model has {len(layout.names)}"
        )
    return Rejection(Reason.WRONG_FIELDS, str(problem))
