"""Avro, read with the writer's schema."""

import json
from io import BytesIO
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from fastavro import _read_common, parse_schema, schemaless_reader
from fastavro.read import LOGICAL_READERS

from processor.features.values import scaled
from processor.kafka.registry.decoding import Reader, or_none


def _avro_decimal(unscaled: Any, writer_schema: Any, _reader_schema: Any) -> float | None:
    return scaled(unscaled, writer_schema.get("scale", 0))


# fastavro has these settings only for the whole process.
LOGICAL_READERS.update({name: or_none(read) for name, read in LOGICAL_READERS.items()})
LOGICAL_READERS["bytes-decimal"] = LOGICAL_READERS["fixed-decimal"] = _avro_decimal
LOGICAL_READERS.pop("record-variant", None)  # Confluent's Variant object is not plain data
_read_common.MAX_ZERO_BYTE_ITEMS = 10_000  # by default, five bytes can ask for ten million dicts


def avro_reader(schema: Schema, client: SchemaRegistryClient) -> Reader:
    """Fetches the schemas that this one refers to, so that reading never makes a request."""
    named: dict[str, Any] = {}
    fetched = set()

    def parse(part: Any) -> Any:
        for reference in part.references or ():
            if (where := (reference.subject, reference.version)) not in fetched:
                fetched.add(where)
                parse(client.get_version(*where, deleted=True).schema)
        return parse_schema(json.loads(part.schema_str), named)

    parsed = parse(schema)

    def read(body: bytes) -> Any:
        record = schemaless_reader(stream := BytesIO(body), parsed)
        # Avro has no tags, so this is often the only sign of the wrong bytes.
        if stream.read(1):
            raise ValueError("bytes after the record")
        return record

    return read
