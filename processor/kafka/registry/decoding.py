"""What the readers of the three kinds of schema share."""

from collections.abc import Callable
from io import BytesIO
from typing import Any
from uuid import UUID

from processor.errors import UnreadableError


class Frame:
    """A message's schema id, and the bytes that follow it."""

    __slots__ = ("body", "header", "schema_id")
    schema_id: int | UUID

    def __init__(self, value: bytes, header: bytes | None) -> None:
        self.header, self.body = header, value
        if header is not None:
            if len(header) < 17 or header[0] != 1:
                raise UnreadableError("the header __value_schema_id holds no schema GUID")
            self.schema_id = UUID(bytes=header[1:17])
        # Ids are positive int32s. A registry answers a greater one as it does a wrong URL.
        elif len(value) >= 5 and value[0] == 0 and value[1] < 0x80:
            self.schema_id, self.body = int.from_bytes(value[1:5]), value[5:]
        else:
            raise UnreadableError("does not start with a schema id")


Reader = Callable[[Frame], Any]


def unframed(body: bytes, _context: Any, _schema_id: Any) -> BytesIO:
    """Stands in for a deserializer's own reading of the frame."""
    return BytesIO(body)


def or_none(convert: Callable[..., Any]) -> Callable[..., Any]:
    """A time past the year 9999, say, is no reason to lose the record's other fields."""

    def lenient(*arguments: Any) -> Any:
        try:
            return convert(*arguments)
        except (OverflowError, ValueError):
            return None

    return lenient
