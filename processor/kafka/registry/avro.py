"""Avro, read with the writer's schema."""

from io import BytesIO
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from fastavro import _read_common
from fastavro.read import LOGICAL_READERS

from processor.features.values import scaled
from processor.kafka.registry.decoding import Frame, or_none


def _avro_decimal(unscaled: Any, writer_schema: Any, _reader_schema: Any) -> float | None:
    return scaled(unscaled, writer_schema.get("scale", 0))


# fastavro has these settings only for the whole process.
LOGICAL_READERS.update({name: or_none(read) for name, read in LOGICAL_READERS.items()})
LOGICAL_READERS["bytes-decimal"] = LOGICAL_READERS["fixed-decimal"] = _avro_decimal
LOGICAL_READERS.pop("record-variant")  # Confluent's Variant object is not plain data
_read_common.MAX_ZERO_BYTE_ITEMS = 10_000  # by default, five bytes can ask for ten million dicts


class AvroReader:
    """Also its deserializer's client, so that decoding never makes a request."""

    def __init__(self, schema: Schema, client: SchemaRegistryClient) -> None:
        self._schema, self._body = schema, BytesIO()
        self.get_version = client.get_version  # for references, which are resolved here, once
        self._deserialize = AvroDeserializer(
            self, schema, conf={"schema.id.deserializer": self._open_body}
        )

    def __call__(self, frame: Frame) -> Any:
        self._body = BytesIO(frame.body)
        # It refuses a value of under six bytes, even where the id is in a header.
        record = self._deserialize(b"unused")
        # Avro has no tags, so this is often the only sign of the wrong bytes.
        if self._body.read(1):
            raise ValueError("bytes after the record")
        return record

    def get_schema(self, *_: Any) -> Schema:
        return self._schema

    def _open_body(self, _value: bytes, _context: Any, schema_id: SchemaId) -> BytesIO:
        schema_id.id = 0
        return self._body
