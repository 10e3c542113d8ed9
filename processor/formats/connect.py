"""Kafka Connect's JSON envelope. Only its schema knows where a decimal's point goes."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import msgspec

from processor.features.values import decimal_of
from processor.formats import json_text
from processor.formats.format import one_by_one

DECIMAL = "org.apache.kafka.connect.data.Decimal"
MAX_CACHED_SCHEMA_BYTES = 2**18


class _Envelope(msgspec.Struct):
    schema: msgspec.Raw
    payload: msgspec.Raw


class _Schema(msgspec.Struct):
    field: str = "payload"
    name: str | None = None
    parameters: dict[str, str] = {}
    fields: list["_Schema"] = []
    items: "_Schema | None" = None
    scale: int = 0  # from the parameters


_open = msgspec.json.Decoder(_Envelope).decode


def _transcribe(source: bytes) -> bytes:
    """The schema is dropped once it has served. Raises ValueError if this is no envelope."""
    envelope = _open(source)
    schema, payload = bytes(envelope.schema), bytes(envelope.payload)
    is_small = len(schema) <= MAX_CACHED_SCHEMA_BYTES
    if decimals := (_read_schema if is_small else _read_schema.__wrapped__)(schema):
        payload = msgspec.json.encode(_scaled(msgspec.json.decode(payload), decimals))
    return b'{"schema":null,"payload":%b}' % payload


def _parse(source: bytes) -> Any:
    with suppress(ValueError):
        source = _transcribe(source)
    return json_text.parse(source)


def _scaled(value: Any, schema: _Schema | None) -> Any:
    if schema and isinstance(value, dict):
        return value | {
            f.field: _scaled(value[f.field], f) for f in schema.fields if f.field in value
        }
    if schema and isinstance(value, list):
        return [_scaled(item, schema.items) for item in value]
    if schema and isinstance(value, str) and schema.name == DECIMAL:
        number = decimal_of(value, schema.scale)
        return value if number is None else number
    return value


@lru_cache(maxsize=64)
def _read_schema(text: bytes) -> _Schema | None:
    return _with_decimals(msgspec.json.decode(text.decode(), type=_Schema | None))


def _with_decimals(schema: _Schema | None) -> _Schema | None:
    """Only the parts that lead to one."""
    if schema is None:
        return None
    schema.scale = int(schema.parameters.get("scale", 0))
    schema.fields, schema.items = (
        list(filter(_with_decimals, schema.fields)),
        _with_decimals(schema.items),
    )
    return schema if schema.name == DECIMAL or schema.fields or schema.items else None


def _fits(message: bytes) -> bool:
    return b'"schema"' in message and b'"payload"' in message and json_text.JSON.fits(message)


CONNECT = replace(json_text.JSON, fits=_fits, parse=_parse, transcribe=one_by_one(_transcribe))
