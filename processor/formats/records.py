"""Records on their way into the pipeline, and the reasons for turning one away."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeVar

T = TypeVar("T")


class Reason(StrEnum):
    NOT_JSON = "not_json"
    NO_NUMBERS = "no_numbers"
    WRONG_LENGTH = "wrong_length"
    WRONG_FIELDS = "wrong_fields"
    TOO_LARGE = "too_large"
    BAD_HEADERS = "bad_headers"
    TOMBSTONE = "tombstone"


@dataclass(frozen=True)
class Rejection:
    reason: Reason
    detail: str

    @property
    def outcome(self) -> str:
        return "skipped" if self.reason is Reason.TOMBSTONE else "dead_lettered"


@dataclass(frozen=True)
class Batch:
    """Consecutive records of one partition. A file is partition 0."""

    partition: int
    offsets: Sequence[int]
    values: list[bytes]
    # By position: records that their source has already turned away.
    rejections: dict[int, Rejection] = field(default_factory=dict)
    timestamps_ms: Sequence[int] = ()  # a file has none


def without(items: Sequence[T], positions: Collection[int]) -> Sequence[T]:
    if not positions:
        return items
    kept = list(items)
    for position in sorted(positions, reverse=True):
        del kept[position]
    return kept
