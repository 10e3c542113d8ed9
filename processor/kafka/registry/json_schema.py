"""JSON Schema. No validation: its patterns could take for ever, and its $refs name any URL."""

import json
from typing import Any

import msgspec


def read_json(body: bytes) -> Any:
    try:
        return msgspec.json.decode(body)
    except msgspec.DecodeError:
        # Python's serializer writes NaN and Infinity, which come out of this as null.
        return msgspec.json.decode(msgspec.json.encode(json.loads(body.decode())))
