"""A structured CloudEvent whose data is JSON in base64. One with plain data is just JSON."""

from base64 import b64decode
from dataclasses import replace
from typing import Any

import msgspec

from processor.errors import UnreadableError
from processor.formats import json_text
from processor.formats.format import one_by_one


def _opened(events: Any) -> Any:
    for event in events if isinstance(events, list) else [events]:
        if isinstance(event, dict) and (text := event.pop("data_base64", None)) is not None:
            try:
                event["data"] = json_text.parse(b64decode(text))
            except (ValueError, TypeError, UnreadableError):
                raise UnreadableError("data_base64 does not hold JSON") from None
    return events


def _fits(message: bytes) -> bool:
    return b'"data_base64"' in message and json_text.JSON.fits(message)


def _transcribe(source: bytes) -> bytes:
    return msgspec.json.encode(_opened(msgspec.json.decode(source)))


CLOUD_EVENT = replace(
    json_text.JSON,
    fits=_fits,
    parse=lambda source: _opened(json_text.parse(source)),
    transcribe=one_by_one(_transcribe),
)
