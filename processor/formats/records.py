"""Messages on their way into the pipeline, the records in them, and why one is turned away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from processor.arrays import Floats, Ints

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

    @cached_property
    def longest(self) -> int:
        return max(map(len, self.values), default=0)

    def pieces(self, max_bytes: int) -> Iterator["Batch"]:
        """This batch, halved until each piece is small enough or a single message."""
        size = len(self.values)
        if size <= 1 or size * self.longest <= max_bytes or sum(map(len, self.values)) <= max_bytes:
            yield self
            return
        for start, stop in ((0, size // 2), (size // 2, size)):
            yield from Batch(
                self.partition,
                self.offsets[start:stop],
                self.values[start:stop],
                {at - start: why for at, why in self.rejections.items() if start <= at < stop},
                self.timestamps_ms[start:stop],
                self.keys[start:stop],
                self.headers[start:stop],
            ).pieces(max_bytes)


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
            return self if len(self) else other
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
    if (np.diff(positions) == 1).all():
        return [column[positions[0] : positions[-1] + 1] for column in columns]
    return list(map(itemgetter(*positions.tolist()), columns))
