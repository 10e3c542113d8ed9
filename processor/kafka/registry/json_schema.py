"""JSON Schema."""

import json
from typing import Any

import msgspec
from confluent_kafka.schema_registry.json_schema import JSONDeserializer

from processor.kafka.registry.decoding import Reader, unframed


def json_reader() -> Reader:
    # No validation: a schema's patterns could take for ever, and its $refs name any URL.
    options = {
        "validate": False,
        "schema.id.deserializer": unframed,
        "subject.name.strategy": lambda *_: None,
    }
    deserialize = JSONDeserializer("{}", conf=options, json_decode=_decode_json)
    return lambda frame: deserialize(frame.body)


def _decode_json(text: bytes) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        # Python's serializer writes NaN and Infinity, which come out of this as null.
        return msgspec.json.decode(msgspec.json.encode(json.loads(text.decode())))
