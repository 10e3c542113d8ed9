"""What each format's reader yields, and the limits that they share."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from processor.errors import UserError
from processor.formats.records import Rejection

MAX_COLUMNS = 16_384
MAX_ROW_BYTES = 8 << 20
CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Chunk:
    """Consecutive records, of about CHUNK_BYTES at most."""

    values: list[bytes]
    rejections: dict[int, Rejection] = field(default_factory=dict)  # by position
    share_done: float | None = None  # where the position in the file does not tell


def chunk_rows(row_bytes: int) -> int:
    # Small rows cost more as Python objects than their bytes suggest.
    return CHUNK_BYTES // max(row_bytes, 128) + 1


def check_names(names: Iterable[str]) -> None:
    for name, uses in Counter(names).items():
        if uses > 1:
            raise UserError(f"it has {uses} columns named {name!r}. Make the names differ.")


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise UserError(f"it has {count:,} columns, and the limit is {MAX_COLUMNS:,}.")
