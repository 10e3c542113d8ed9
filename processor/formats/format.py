"""What a message format has to provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from processor.errors import UnreadableError


@dataclass(frozen=True)
class Format:
    # A quick look at a message, which may say yes to one that `parse` then refuses.
    fits: Callable[[bytes], bool]
    # One record as a dict or a list that JSON can hold. Raises UnreadableError.
    parse: Callable[[bytes], Any]
    # A message's records.
    split: Callable[[bytes], list[bytes]] = lambda message: [message]
    # A short cut for many messages: each plain one as JSON, unchecked; b"" for the others.
    transcribe: Callable[[list[bytes]], list[bytes]] = lambda messages: []
    is_json: bool = False


def lines(message: bytes) -> list[bytes]:
    return list(filter(bytes.strip, message.splitlines())) or [message]


def as_text(source: bytes) -> str:
    try:
        return source.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UnreadableError("the text is not UTF-8") from None
