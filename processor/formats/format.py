"""What a message format has to provide."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Raw

from processor.errors import UnreadableError

Transcriber = Callable[[Sequence[bytes]], Sequence[bytes]]

_JSON_NUMBER = re.compile(r"-?(?:0|[1-9]\d*+)(?:\.\d++)?(?:[eE][-+]?\d++)?", re.A)
MAX_DIGITS = 400  # Python refuses integers that are much longer


@dataclass(frozen=True)
class Format:
    # A quick look at a message, which may say yes to one that `parse` then refuses.
    fits: Callable[[bytes], bool]
    # One record as a dict or a list that JSON can hold. Raises UnreadableError.
    parse: Callable[[bytes], Any]
    # A short cut for many records: each as unchecked JSON, or as no JSON if it is left to `parse`.
    transcribe: Transcriber = lambda sources: [b""] * len(sources)
    # A message's records.
    split: Callable[[bytes], list[bytes]] = lambda message: [message]
    is_json: bool = False  # then outputs show the record as it came


def one_by_one(transcribe: Callable[[bytes], bytes]) -> Transcriber:
    def attempt(source: bytes) -> bytes:
        try:
            return transcribe(source)
        except (ValueError, RecursionError, UnreadableError):
            return b""

    return lambda sources: list(map(attempt, sources))


def as_written(number: str) -> Raw | None:
    """If JSON can hold it so. That keeps every digit."""
    return Raw(number) if len(number) <= MAX_DIGITS and _JSON_NUMBER.fullmatch(number) else None


def as_text(source: bytes) -> str:
    try:
        return source.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UnreadableError("the text is not UTF-8") from None
