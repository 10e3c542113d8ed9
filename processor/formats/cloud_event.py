"""A structured CloudEvent whose data is JSON in base64. One with plain data is just JSON."""

from base64 import b64decode
from dataclasses import replace
from typing import Any

from processor.errors import UnreadableError
from processor.formats import json_text


def _parse(source: bytes) -> Any:
    event = json_text.parse(source)
    if isinstance(event, dict) and "data_base64" in event:
        try:
            event["data"] = json_text.parse(b64decode(event.pop("data_base64")))
        except (ValueError, TypeError, UnreadableError):
            raise UnreadableError("data_base64 does not hold JSON") from None
    return event


def _fits(message: bytes) -> bool:
    return b'"data_base64"' in message and json_text.JSON.fits(message)


CLOUD_EVENT = replace(json_text.JSON, fits=_fits, parse=_parse)
