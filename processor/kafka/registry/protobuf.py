"""Protobuf, with message classes built from what the registry holds."""

from base64 import b64decode
from collections.abc import Callable
from functools import cache
from io import BytesIO
from operator import itemgetter
from typing import Any

import confluent_kafka.schema_registry.protobuf  # noqa: F401
from confluent_kafka.schema_registry import Schema
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message_factory import GetMessageClass

# The registry takes these as built in, as it does those that the serdes import.
from google.type import decimal_pb2, interval_pb2, phone_number_pb2  # noqa: F401

from processor.features.values import scaled
from processor.kafka.registry.decoding import or_none

MAX_FRAME_BYTES = 128  # the time to parse a varint grows with the square of its length


def is_proto_source(schema: Schema) -> bool:
    """The other form is a compiled descriptor, in base64."""
    return not set(schema.schema_str or "").isdisjoint(";{")


class ProtobufReader:
    def __init__(self, schema: Schema, fetch_import: Callable[[Any], Schema]) -> None:
        self._fetch_import = fetch_import
        self._pool = descriptor_pool.DescriptorPool()
        self._imported: set[str] = set()
        self._file = self._add("the registered schema", schema)
        self._prefix = b""  # that chose the last message's type

    def __call__(self, body: bytes) -> Any:
        if not (self._prefix and body.startswith(self._prefix)):
            self._choose_type(body)
        return self._convert(self._parse(body[len(self._prefix) :]))

    def _choose_type(self, body: bytes) -> None:
        start, parsed = BytesIO(bytes(5) + body[:MAX_FRAME_BYTES]), SchemaId("PROTOBUF")
        parsed.from_bytes(start)
        name, choices = self._file.package, self._file.message_type
        for index in parsed.message_indexes or ():
            if index < 0:
                raise IndexError("a negative message index")
            name, choices = f"{name}.{choices[index].name}", choices[index].nested_type
        descriptor = self._pool.FindMessageTypeByName(name.lstrip("."))
        self._parse = GetMessageClass(descriptor).FromString
        self._convert, self._prefix = _message_converter(descriptor), body[: start.tell() - 5]

    def _add(self, name: str, schema: Schema) -> Any:
        if is_proto_source(schema):
            raise ValueError("the registry gives .proto source even for format=serialized")
        file = FileDescriptorProto.FromString(b64decode(schema.schema_str or ""))
        file.name = name
        self._add_file(file, schema.references or [])
        return file

    def _add_file(self, file: Any, references: list[Any]) -> None:
        registered = {reference.name: reference for reference in references}
        for name in file.dependency:
            if name in self._imported:
                continue
            self._imported.add(name)
            if name in registered:
                self._add(name, self._fetch_import(registered[name]))
            else:  # Google's and Confluent's own files, which the serdes have imported
                built_in = descriptor_pool.Default().FindFileByName(name)
                self._add_file(FileDescriptorProto.FromString(built_in.serialized_pb), [])
        self._pool.Add(file)


def _plain(message: Any) -> Any:
    """Unlike json_format, this keeps float32, int64 and NaN the numbers that they are."""
    return _message_converter(message.DESCRIPTOR)(message)


@cache
def _message_converter(descriptor: Any) -> Callable[[Any], Any]:
    names = [field.name for field in descriptor.fields]
    fields = [(field.name, field.has_presence, _converter(field)) for field in descriptor.fields]
    special = [field for field in fields if any(field[1:])]

    def as_dict(message: Any) -> dict[str, Any]:
        record = {name: getattr(message, name) for name in names}
        for name, is_optional, convert in special:
            if is_optional and not message.HasField(name):
                del record[name]
            elif convert:
                record[name] = convert(record[name])
        return record

    match descriptor.file.name.removeprefix("google/protobuf/"):
        case "timestamp.proto":
            return or_none(lambda message: message.ToJsonString())
        case "duration.proto":
            return lambda message: message.seconds + message.nanos / 1e9
        case "wrappers.proto" | "struct.proto":  # each is a box around one value
            return lambda message: next(iter(as_dict(message).values()), None)
    if descriptor.full_name == "confluent.type.Decimal":
        return lambda message: scaled(message.value, message.scale)
    return as_dict


def _converter(field: Any) -> Callable[[Any], Any] | None:
    """None for a field whose value is plain as it is."""
    if field.message_type and field.message_type.GetOptions().map_entry:
        each = _item_converter(field.message_type.fields_by_name["value"])
        return lambda items: {str(key): each(items[key]) if each else items[key] for key in items}
    convert = _item_converter(field)
    if field.is_repeated:
        return (lambda items: list(map(convert, items))) if convert else itemgetter(slice(None))
    return convert


def _item_converter(field: Any) -> Callable[[Any], Any] | None:
    if field.message_type:
        return _plain
    if not field.enum_type:
        return None
    if field.enum_type.full_name == "google.protobuf.NullValue":
        return lambda _: None
    names = {value.number: value.name for value in reversed(field.enum_type.values)}
    # A number without a name is text too, so that the field keeps one type.
    return lambda number: names.get(number) or str(number)
