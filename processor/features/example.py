"""One record as the choice of features sees it: its values by path."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from processor.features import envelopes, names, paths
from processor.features.layout import MAX_FEATURES
from processor.features.paths import Path
from processor.features.scale import EMBEDDING_WIDTH
from processor.features.values import is_scaled_decimal, look_measured, vector_of
from processor.features.wishes import Wishes

# A bare array may be a row of a table, with a time or a row number among its cells.
MAX_ROW_CELLS = 128
MAX_PATH_CHARACTERS = 500
_NUMERIC = {int, float, type(None)}


class Vector(NamedTuple):
    """Numbers that belong together, and are not judged one by one."""

    length: int
    is_unit: bool

    def __str__(self) -> str:
        return f"[{self.length} numbers]"


@dataclass(frozen=True)
class Example:
    values: dict[Path, Any]
    body: Path
    # The fields that could be features, as far as one record can tell.
    candidates: frozenset[Path]
    readings: frozenset[Path]  # those of them whose names do not speak against it
    partition: int = 0
    key: bytes | None = None

    @classmethod
    def of(cls, record: Any, wishes: Wishes) -> "Example":
        values: dict[Path, Any] = {}
        _flatten(record, (), values)
        body = envelopes.body_of(record)
        candidates = _candidates(tuple(values), body, wishes)
        return cls(
            values, body, candidates, _readings(candidates) if not wishes.features else candidates
        )

    @property
    def width(self) -> int:
        """The most features that it could give."""
        given = list(map(self.values.__getitem__, self.readings))
        vectors = [value for value in given if type(value) is Vector]
        return len(given) - given.count(None) + sum(vector.length - 1 for vector in vectors)


def _flatten(
    value: Any, path: Path, values: dict[Path, Any], room: int = MAX_PATH_CHARACTERS
) -> None:
    if vector := _as_vector(value, path):
        values[path] = vector
    elif isinstance(value, list | dict) and not (path and is_scaled_decimal(value)):
        steps = tuple(value) if isinstance(value, dict) else range(len(value))
        places = _places(path, steps[: 2 * MAX_FEATURES], room)
        members = value.values() if isinstance(value, dict) else value
        for (place, left), member in zip(places, members, strict=False):
            if left < 0 or len(values) > 2 * MAX_FEATURES:
                continue
            if type(member) in _NUMERIC:
                values[place] = member
            else:
                _flatten(member, place, values, left)
    else:
        values[path] = value


@lru_cache(maxsize=16)
def _places(path: Path, steps: Sequence[str | int], room: int) -> list[tuple[Path, int]]:
    """The members' paths, and the room that each leaves. Records share them, which saves memory."""
    return [((*path, step), room - len(str(step)) - 1) for step in steps]


def _as_vector(value: Any, path: Path) -> Vector | None:
    if not isinstance(value, list | str):
        return None
    least = EMBEDDING_WIDTH if path else MAX_ROW_CELLS + 1
    least = 2 if names.suggests(names.VECTOR, path) else least
    if len(value) < least:
        return None
    if isinstance(value, list):
        if not _NUMERIC.issuperset(map(type, value)):
            return None
        # A whole number is 0, or not from a vector of unit length.
        norm = math.hypot(*filter(float.__instancecheck__, value))
        return Vector(len(value), is_unit=abs(norm - 1) < 0.01)
    numbers = vector_of(value)
    if numbers is None or len(numbers) < least or not look_measured(numbers):
        return None
    return Vector(len(numbers), is_unit=bool(abs(numbers @ numbers - 1) < 0.02))


@lru_cache(maxsize=8)
def _candidates(present: tuple[Path, ...], body: Path, wishes: Wishes) -> frozenset[Path]:
    if wishes.features:
        # Positions are cut off, since a vector's elements have no paths of their own here.
        arrays = (pattern.rstrip("0123456789").rstrip(".") for pattern in wishes.features)
        found = {p for each in (*wishes.features, *arrays) for p in paths.select(each, present)}
    else:
        known = set(present)
        found = {path for path in present if not envelopes.is_metadata(path, body, known)}
    ignored = (path for pattern in wishes.ignore or () for path in paths.select(pattern, present))
    return frozenset(found.difference(ignored))


@lru_cache(maxsize=8)
def _readings(candidates: frozenset[Path]) -> frozenset[Path]:
    kinds = (names.ID, names.STAMP, names.BARE_TIME, names.BARE_OWNER)
    return frozenset(p for p in candidates if not any(names.suggests(kind, p) for kind in kinds))
