"""Kafka Connect's JSON envelope. Only its schema knows where a decimal's point goes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import msgspec

from processor.features.values import decimal_of
from processor.formats import json_text

DECIMAL = "org.apache.kafka.connect.data.Decimal"
MAX_CACHED_SCHEMA_BYTES = 2**18

Decimals = list[tuple[tuple[str, ...], int]]  # paths and scales


class _Envelope(msgspec.Struct):
    schema: msgspec.Raw
    payload: Any


class _Schema(msgspec.Struct):
    field: str = "payload"
    name: str | None = None
    parameters: dict[str, str] = {}
    fields: list["_Schema"] = []


def _parse(source: bytes) -> Any:
    try:
        envelope = msgspec.json.decode(source, type=_Envelope)
        schema = bytes(envelope.schema)
        is_small = len(schema) <= MAX_CACHED_SCHEMA_BYTES
        decimals = (_decimals if is_small else _decimals.__wrapped__)(schema)
    except ValueError:  # not an envelope after all
        return json_text.parse(source)
    record = {"schema": None, "payload": envelope.payload}
    for (*outer, last), scale in decimals:
        holder: Any = record
        for key in outer:
            holder = holder.get(key) if isinstance(holder, dict) else None
        if isinstance(holder, dict) and isinstance(text := holder.get(last), str):
            number = decimal_of(text, scale)
            holder[last] = text if number is None else number
    return record


@lru_cache(maxsize=64)
def _decimals(schema: bytes) -> Decimals:
    def find(part: _Schema, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], int]]:
        if part.name == DECIMAL:
            yield path, int(part.parameters.get("scale", 0))
        for field in part.fields:
            yield from find(field, (*path, field.field))

    root = msgspec.json.decode(schema.decode(), type=_Schema | None)
    return list(find(root, ("payload",))) if root else []


def _fits(message: bytes) -> bool:
    return b'"schema"' in message and b'"payload"' in message and json_text.JSON.fits(message)


CONNECT = replace(json_text.JSON, fits=_fits, parse=_parse)
