"""A message as its records, each in JSON. This is the careful way, which takes any message."""

from typing import Any, NamedTuple

import msgspec

from processor.errors import UnreadableError
from processor.formats import json_text
from processor.formats.format import Format
from processor.formats.records import (
    MAX_MESSAGE_BYTES,
    MAX_RECORDS_IN_MESSAGE,
    TOO_DEEP,
    Reason,
    Rejection,
)

LISTS_OF_RECORDS = {
    *("batch", "data", "events", "measurements", "messages"),
    *("metrics", "readings", "records", "rows", "samples"),
}
TOO_MANY = Rejection(
    Reason.TOO_LARGE, f"over the limit of {MAX_RECORDS_IN_MESSAGE} records in a message"
)
TOO_LONG = Rejection(Reason.TOO_LARGE, f"over the limit of {MAX_MESSAGE_BYTES} bytes in a message")

_encode = msgspec.json.Encoder().encode


class Part(NamedTuple):
    source: bytes  # as it came
    input: bytes = b""  # the same if that is JSON, else `text`
    text: bytes = b""  # as msgspec writes it
    rejection: Rejection | None = None


def parts_of(message: bytes, format_: Format) -> list[Part]:
    """At least one."""
    sources, parts = format_.split(message), []
    for source in sources:
        parts += _read(source, format_)
        if max(len(sources), len(parts)) > MAX_RECORDS_IN_MESSAGE:
            return [Part(message, rejection=TOO_MANY)]
    return parts


def _read(source: bytes, format_: Format) -> list[Part]:
    try:
        record = format_.parse(source)
        items, shared = _items_in(record)
        if not items:
            text = _encode(record if isinstance(record, dict | list) else [record])
            is_shown = format_.is_json and json_text.is_strict(source)
            return [Part(source, source if is_shown else text, text)]
        if len(items) > MAX_RECORDS_IN_MESSAGE:
            return [Part(source, rejection=TOO_MANY)]
        if len(items) * len(_encode(shared)) > MAX_MESSAGE_BYTES:
            return [Part(source, rejection=TOO_LONG)]
        texts = (
            _encode(shared | item if shared and type(item) is dict else item) for item in items
        )
        return [Part(text, text, text) for text in texts]
    except UnreadableError as error:
        return [Part(source, rejection=Rejection(Reason.UNREADABLE, str(error)))]
    except RecursionError:
        return [Part(source, rejection=TOO_DEEP)]


def _items_in(record: Any) -> tuple[list[Any], dict[str, Any]]:
    """The records that this one only carries, if so, and the fields that they all share."""
    if not isinstance(record, dict):
        return record if _holds(record, dict | list) else [], {}
    if list not in map(type, record.values()):
        return [], {}
    lists = [name for name, value in record.items() if type(value) is list and _holds(value, dict)]
    # Under any other name, or beside a reading, it is a detail, as the lines of an order are.
    named = [name for name in lists if name.lower() in LISTS_OF_RECORDS or len(record) == 1]
    if not named or _has_reading(record):
        return [], {}
    items, shared = (
        record[named[0]],
        {key: value for key, value in record.items() if key != named[0]},
    )
    return [{"data": item} for item in items] if "specversion" in record else items, shared


def _has_reading(record: dict[str, Any]) -> bool:
    nested = (inner for value in record.values() if type(value) is dict for inner in value.values())
    # One that large is a time.
    return any(type(value) is float and value < 1e9 for value in (*record.values(), *nested))


def _holds(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], kind)
