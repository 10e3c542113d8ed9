"""Avro, Protobuf and JSON Schema messages, each read with the schema that it was written with."""

import json
import logging
from base64 import b64decode
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache
from io import BytesIO
from threading import Thread
from typing import Any
from urllib.parse import unquote, urlsplit
from uuid import UUID

import msgspec

from processor.errors import UnavailableError, UnreadableError, UserError

try:
    from cachetools import TTLCache
    from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError
    from confluent_kafka.schema_registry.avro import AvroDeserializer
    from confluent_kafka.schema_registry.json_schema import JSONDeserializer
    from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
    from confluent_kafka.schema_registry.serde import SchemaId
    from fastavro import _read_common
    from fastavro.read import LOGICAL_READERS
    from google.protobuf import descriptor_pool
    from google.protobuf.descriptor_pb2 import FileDescriptorProto
    from google.protobuf.message_factory import GetMessageClass
    from httpx2 import TransportError
except ImportError as error:
    raise UserError(
        'A schema registry needs more packages. Install them with: pip install ".[registry]"'
    ) from error

WAIT_S = 3.0
REQUEST_TIMEOUT_S = 10.0
# An id that the registry lacks may yet be imported or replicated, so it is asked for again.
LOOKUP_LIFE_S = 30.0
MAX_LOOKUPS = 4096
MAX_FRAME_BYTES = 128  # the time to parse a varint grows with the square of its length
SCHEMA_NOT_FOUND = 40403

Reader = Callable[["_Frame"], Any]

logging.getLogger("httpx2").setLevel(logging.WARNING)


class Registry:
    """Reads messages in Confluent's framing. For one thread at a time."""

    def __init__(self, url: str) -> None:
        """Makes no request. The URL may hold a percent-encoded `user:password@`."""
        config = _client_config(url)
        self._url = config["url"]
        try:
            self._client = SchemaRegistryClient(config)
        except OSError as error:
            raise UserError(f"Cannot load the certificates of SSL_CERT_FILE: {error}") from error
        # A client caches a schema in whichever format it first asked for.
        self._descriptor_client = SchemaRegistryClient(config)
        self._readers: dict[int | UUID, Reader] = {}
        # Those under way, and those that found nothing.
        self._lookups: TTLCache[int | UUID, Future[Reader | None]] = TTLCache(
            MAX_LOOKUPS, LOOKUP_LIFE_S
        )

    def read(self, value: bytes, headers: list[tuple[str, bytes | None]] | None) -> Any:
        """Return the record as plain data, which msgspec can encode as JSON.

        A new schema blocks for up to WAIT_S. Raises UnreadableError if the message is at fault,
        and otherwise UnavailableError, after which the same message should be tried again.
        """
        frame = _Frame(value, dict(headers).get("__value_schema_id") if headers else None)
        reader = self._readers.get(frame.schema_id) or self._await_reader(frame.schema_id)
        try:
            return reader(frame)
        except Exception:  # the decoders raise all sorts, and quote the record when they do
            raise UnreadableError(f"does not fit schema {frame.schema_id}") from None

    def _await_reader(self, schema_id: int | UUID) -> Reader:
        # In a thread, as HTTP time-outs bound neither DNS nor a chain of references. A slow
        # lookup goes on, and a later call collects it.
        lookup = self._lookups.get(schema_id)
        if lookup is None:
            lookup = self._lookups[schema_id] = Future()
            Thread(target=self._look_up, args=(schema_id, lookup), daemon=True).start()
        if not wait([lookup], WAIT_S).done:
            raise self._unavailable(schema_id, TimeoutError(f"no answer in {WAIT_S:g} s"))
        if error := lookup.exception():
            self._lookups.pop(schema_id, None)
            raise self._unavailable(schema_id, error)
        reader = lookup.result()
        if reader is None:
            raise UnreadableError(f"the registry has no schema {schema_id}")
        self._readers[schema_id] = reader
        return reader

    def _look_up(self, schema_id: int | UUID, lookup: Future[Reader | None]) -> None:
        try:
            lookup.set_result(self._new_reader(schema_id))
        except Exception as error:
            # Or they would keep an answer that was of no use.
            self._client.clear_caches()
            self._descriptor_client.clear_caches()
            lookup.set_exception(error)

    def _new_reader(self, schema_id: int | UUID) -> Reader | None:
        try:
            schema = _fetch(self._client, schema_id)
        except SchemaRegistryError as error:
            if error.error_code == SCHEMA_NOT_FOUND:
                return None
            if error.http_status_code == 404 and isinstance(schema_id, UUID):
                # A wrong URL raises again. Else it is a registry without GUIDs, and one stray
                # header must not pause the service for good.
                self._new_reader(0)
                return None
            raise
        if schema.schema_str is None:
            raise ValueError("the answer holds no schema")
        if schema.schema_type == "AVRO":
            return _AvroReader(schema, self._client)
        if schema.schema_type == "JSON":
            return _json_reader()
        if schema.schema_type != "PROTOBUF":
            raise ValueError(f"its type is {schema.schema_type}")
        # Only now, as some registries fail if asked to compile anything but .proto source.
        if _is_proto_source(schema):
            schema = _fetch(self._descriptor_client, schema_id, "serialized")
        return _ProtobufReader(schema, self._fetch_import)

    def _fetch_import(self, reference: Any) -> Schema:
        where = reference.subject, reference.version
        schema = self._client.get_version(*where, deleted=True).schema
        if _is_proto_source(schema):
            return self._descriptor_client.get_version(*where, True, "serialized").schema
        return schema

    def _unavailable(self, schema_id: int | UUID, error: BaseException) -> UnavailableError:
        # What the server said is left out: a proxy's error page may quote the request.
        match error:
            case SchemaRegistryError(http_status_code=401 | 403 as status):
                cause = f"HTTP {status}. Check the user and password in the URL, and their rights"
            case SchemaRegistryError(http_status_code=status) if status == 429 or status >= 500:
                cause = f"HTTP {status}. Check the registry's health and load"
            case SchemaRegistryError(error_code=40401 | 40402):
                cause = "a schema that it refers to is missing. Check for deleted subjects"
            case SchemaRegistryError(http_status_code=status):
                cause = f"HTTP {status}. Check the URL and its path"
            case TransportError() | TimeoutError():
                cause = f"{error}. Check the URL, and that the registry is up"
            case json.JSONDecodeError():
                cause = "the answer is not JSON. Check the URL and its path"
            case _:
                cause = f"{type(error).__name__}: {error}. Check the URL, and the schema"
        return UnavailableError(f"Cannot get schema {schema_id} from {self._url}: {cause}.")


def _client_config(url: str) -> dict[str, Any]:
    # The URL is not quoted: in a malformed one, the password could be anywhere.
    malformed = UserError(
        "The schema registry's URL must be one http[s]://[user:password@]host[:port][/path], "
        "with the user and password percent-encoded."
    )
    try:
        parts = urlsplit(url)
        has_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise malformed from None
    # Without the credentials, which the HTTP client would log.
    bare_url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    if not has_address or set(bare_url) & set("@?#, "):
        raise malformed
    config = {"url": bare_url, "timeout": REQUEST_TIMEOUT_S, "max.retries": 0}
    if parts.username or parts.password:
        config["basic.auth.user.info"] = unquote(f"{parts.username}:{parts.password or ''}")
    return config


def _fetch(client: SchemaRegistryClient, schema_id: int | UUID, fmt: str | None = None) -> Schema:
    if isinstance(schema_id, UUID):
        return client.get_schema_by_guid(str(schema_id), fmt)
    return client.get_schema(schema_id, fmt=fmt)


class _Frame:
    """A message's schema id, and the bytes that follow it."""

    __slots__ = ("body", "header", "schema_id")
    schema_id: int | UUID

    def __init__(self, value: bytes, header: bytes | None) -> None:
        self.header, self.body = header, value
        if header is not None:
            if len(header) < 17 or header[0] != 1:
                raise UnreadableError("the header __value_schema_id holds no schema GUID")
            self.schema_id = UUID(bytes=header[1:17])
        # Ids are positive int32s. A registry answers a greater one as it does a wrong URL.
        elif len(value) >= 5 and value[0] == 0 and value[1] < 0x80:
            self.schema_id, self.body = int.from_bytes(value[1:5]), value[5:]
        else:
            raise UnreadableError("does not start with a schema id")


def _unframed(body: bytes, _context: Any, _schema_id: Any) -> BytesIO:
    """Stands in for a deserializer's own reading of the frame."""
    return BytesIO(body)


def _decimal(unscaled: bytes, scale: int) -> float:
    # Python refuses an integer of thousands of digits here, where Decimal would take minutes.
    return float(f"{int.from_bytes(unscaled, signed=True)}e{-scale}")


def _or_none(convert: Callable[..., Any]) -> Callable[..., Any]:
    """A time past the year 9999, say, is no reason to lose the record's other fields."""

    def lenient(*arguments: Any) -> Any:
        try:
            return convert(*arguments)
        except (OverflowError, ValueError):
            return None

    return lenient


# JSON Schema


def _json_reader() -> Reader:
    # No validation: a schema's patterns could take for ever, and its $refs name any URL.
    options = {
        "validate": False,
        "schema.id.deserializer": _unframed,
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


# Avro


def _avro_decimal(unscaled: Any, writer_schema: Any, _reader_schema: Any) -> float:
    return _decimal(unscaled, writer_schema.get("scale", 0))


# fastavro has these settings only for the whole process.
LOGICAL_READERS.update({name: _or_none(read) for name, read in LOGICAL_READERS.items()})
LOGICAL_READERS["bytes-decimal"] = LOGICAL_READERS["fixed-decimal"] = _avro_decimal
LOGICAL_READERS.pop("record-variant")  # Confluent's Variant object is not plain data
_read_common.MAX_ZERO_BYTE_ITEMS = 10_000  # by default, five bytes can ask for ten million dicts


class _AvroReader:
    """Also its deserializer's client, so that decoding never makes a request."""

    def __init__(self, schema: Schema, client: SchemaRegistryClient) -> None:
        self._schema, self._body = schema, BytesIO()
        self.get_version = client.get_version  # for references, which are resolved here, once
        self._deserialize = AvroDeserializer(
            self, schema, conf={"schema.id.deserializer": self._open_body}
        )

    def __call__(self, frame: _Frame) -> Any:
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


# Protobuf


def _is_proto_source(schema: Schema) -> bool:
    """The other form is a compiled descriptor, in base64."""
    return not set(schema.schema_str or "").isdisjoint(";{")


class _ProtobufReader:
    def __init__(self, schema: Schema, fetch_import: Callable[[Any], Schema]) -> None:
        self._fetch_import = fetch_import
        self._pool = descriptor_pool.DescriptorPool()
        self._imported: set[str] = set()
        self._file = self._add("the registered schema", schema)
        self._deserializers: dict[tuple[int, ...], ProtobufDeserializer] = {}

    def __call__(self, frame: _Frame) -> Any:
        # The message's indexes follow the id, wherever that is.
        start = BytesIO((frame.header or bytes(5) + frame.body)[:MAX_FRAME_BYTES])
        parsed = SchemaId("PROTOBUF")
        parsed.from_bytes(start)
        indexes = tuple(parsed.message_indexes or ())
        if indexes not in self._deserializers:
            self._deserializers[indexes] = self._new_deserializer(indexes)
        body = frame.body if frame.header else frame.body[start.tell() - 5 :]
        return _plain(self._deserializers[indexes](body))

    def _new_deserializer(self, indexes: tuple[int, ...]) -> Any:
        if min(indexes) < 0:
            raise IndexError("a negative message index")
        name, choices = self._file.package, self._file.message_type
        for index in indexes:
            name, choices = f"{name}.{choices[index].name}", choices[index].nested_type
        message_class = GetMessageClass(self._pool.FindMessageTypeByName(name.lstrip(".")))
        return ProtobufDeserializer(message_class, {"schema.id.deserializer": _unframed})

    def _add(self, name: str, schema: Schema) -> Any:
        if _is_proto_source(schema):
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
    fields = [(field.name, field.has_presence, _converter(field)) for field in descriptor.fields]

    def as_dict(message: Any) -> dict[str, Any]:
        return {
            name: convert(getattr(message, name)) if convert else getattr(message, name)
            for name, is_optional, convert in fields
            if not is_optional or message.HasField(name)
        }

    match descriptor.file.name.removeprefix("google/protobuf/"):
        case "timestamp.proto":
            return _or_none(lambda message: message.ToJsonString())
        case "duration.proto":
            return lambda message: message.seconds + message.nanos / 1e9
        case "wrappers.proto" | "struct.proto":  # each is a box around one value
            return lambda message: next(iter(as_dict(message).values()), None)
    if descriptor.full_name == "confluent.type.Decimal":
        return lambda message: _decimal(message.value, message.scale)
    return as_dict


def _converter(field: Any) -> Callable[[Any], Any] | None:
    """None for a field whose value is plain as it is."""
    if field.message_type and field.message_type.GetOptions().map_entry:
        each = _item_converter(field.message_type.fields_by_name["value"])
        return lambda items: {str(key): each(items[key]) if each else items[key] for key in items}
    convert = _item_converter(field)
    if field.is_repeated:
        return (lambda items: list(map(convert, items))) if convert else list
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
