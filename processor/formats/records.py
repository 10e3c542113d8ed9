"""Messages on their way into the pipeline, the records in them, and why one is turned away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from processor.arrays import Floats, Ints
from processor.strings import Strings

T = TypeVar("T")
Headers = list[tuple[str, Any]]

MAX_MESSAGE_BYTES = 8 * 2**20
MAX_RECORDS_IN_MESSAGE = 50_000
MAX_DEPTH = 64
ALONE = -1  # the index of a record that is its whole message


class Reason(StrEnum):
    UNREADABLE = "unreadable"
    TOO_FEW_FEATURES = "too_few_features"
    WRONG_LENGTH = "wrong_length"
    WRONG_VALUE = "wrong_value"
    TOO_LARGE = "too_large"
    BAD_HEADERS = "bad_headers"

    TOMBSTONE = "tombstone"
    DELETE = "delete"
    FILTERED = "filtered"


SKIPS = {Reason.TOMBSTONE, Reason.DELETE, Reason.FILTERED}


class Rejection(NamedTuple):
    reason: Reason
    detail: str  # may name fields, but never shows values


TOO_DEEP = Rejection(Reason.TOO_LARGE, f"nested deeper than the limit of {MAX_DEPTH} levels")


@dataclass(frozen=True)
class Batch:
    """Consecutive messages of one partition. A file is partition 0."""

    partition: int
    offsets: Sequence[int]
    values: list[bytes]
    # By position: messages that their source has already turned away.
    rejections: dict[int, Rejection] = field(default_factory=dict)
    # A file has none of these.
    timestamps_ms: Sequence[int] = ()
    keys: Sequence[bytes | None] = ()
    headers: Sequence[Headers | None] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", Strings.of(self.values))

    def offsets_at(self, positions: Ints) -> Ints:
        if isinstance(self.offsets, range):
            return positions + self.offsets.start
        return np.array(self.offsets)[positions]

    def pieces(self, max_bytes: int) -> Iterator["Batch"]:
        """This batch in pieces of at most `max_bytes` beside their first message."""
        ends = Strings.of(self.values).packed.ends
        if len(ends) <= 1 or ends[-1] <= max_bytes:
            yield self
            return
        cuts = np.flatnonzero(np.diff(ends // max_bytes)) + 1
        for start, stop in pairwise([0, *cuts.tolist(), len(ends)]):
            yield Batch(
                self.partition,
                self.offsets[start:stop],
                self.values[start:stop],
                {at - start: why for at, why in self.rejections.items() if start <= at < stop},
                self.timestamps_ms[start:stop],
                self.keys[start:stop],
                self.headers[start:stop],
            )


class Rejected(NamedTuple):
    position: int  # of its message in the batch
    index_in_message: int
    source: bytes
    rejection: Rejection


@dataclass(frozen=True)
class Records:
    """Good records, as columns with an entry for each."""

    positions: Ints  # of their messages in the batch
    indexes: Ints  # within their messages, or ALONE
    rows: Floats  # (n, d) with NaN for a missing value
    extras: Ints  # the same for records with the same fields beside the features; 0 for none
    sources: Sequence[bytes]  # as they came
    inputs: Sequence[bytes]  # the same if that is JSON, else as JSON
    texts: Sequence[bytes]  # the JSON that the features were read from

    @classmethod
    def none(cls, width: int = 0) -> "Records":
        empty = np.zeros(0, np.int64)
        return cls(empty, empty, np.zeros((0, width)), empty, (), (), ())

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Ints) -> "Records":
        return Records(
            self.positions[chosen],
            self.indexes[chosen],
            self.rows[chosen],
            self.extras[chosen],
            *pick_each(chosen, self.sources, self.inputs, self.texts),
        )

    def merged_with(self, other: "Records") -> "Records":
        if not len(self) or not len(other):
            return other if len(other) else self
        both = Records(
            np.concatenate([self.positions, other.positions]),
            np.concatenate([self.indexes, other.indexes]),
            np.concatenate([self.rows, other.rows]),
            np.concatenate([self.extras, other.extras]),
            [*self.sources, *other.sources],
            [*self.inputs, *other.inputs],
            [*self.texts, *other.texts],
        )
        return both[both.positions.argsort(kind="stable")]


def pick(items: Sequence[T], positions: Ints) -> Sequence[T]:
    return pick_each(positions, items)[0]


def pick_each(positions: Ints, *columns: Sequence[Any]) -> list[Sequence[Any]]:
    """The items at these positions of each column, without a Python loop."""
    if not len(positions):
        return [() for _ in columns]
    if (positions[1:] - positions[:-1] == 1).all():
        return [part(column, slice(positions[0], positions[-1] + 1)) for column in columns]
    return list(map(itemgetter(*positions.tolist()), columns))


def part(column: Sequence[T], span: slice) -> Sequence[T]:
    """The column itself if that is all of it, as it may have been packed already."""
    return column if span.stop - span.start == len(column) else column[span]
