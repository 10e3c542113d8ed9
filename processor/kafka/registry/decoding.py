"""What the readers of the three kinds of schema share.

They call the decoders that confluent-kafka's deserializers wrap, as those take twice the time.
"""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from processor.errors import UnreadableError
from processor.formats.records import Headers

# From what follows a message's schema id to its record. It may raise anything.
Reader = Callable[[bytes], Any]


def unframe(value: bytes, headers: Headers | None) -> tuple[int | UUID, bytes]:
    """A message's schema id, and the bytes that follow it."""
    if headers and (header := dict(headers).get("__value_schema_id")) is not None:
        if len(header) < 17 or header[0] != 1:
            raise UnreadableError("the header __value_schema_id holds no schema GUID")
        return UUID(bytes=header[1:17]), header[17:] + value
    # Ids are positive int32s. A registry answers a greater one as it does a wrong URL.
    if len(value) >= 5 and value[0] == 0 and value[1] < 0x80:
        return int.from_bytes(value[1:5]), value[5:]
    raise UnreadableError("does not start with a schema id")


def or_none(convert: Callable[..., Any]) -> Callable[..., Any]:
    """A time past the year 9999, say, is no reason to lose the record's other fields."""

    def lenient(*arguments: Any) -> Any:
        try:
            return convert(*arguments)
        except (OverflowError, ValueError):
            return None

    return lenient
