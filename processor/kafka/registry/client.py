"""Finds the schema that a message was written with, and tells its faults from the registry's."""

import json
import logging
from concurrent.futures import Future, wait
from typing import Any
from urllib.parse import unquote, urlsplit
from uuid import UUID

import msgspec
from cachetools import TTLCache
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError
from httpx2 import TransportError

from processor.errors import UnavailableError, UnreadableError, UserError
from processor.formats.records import Headers
from processor.kafka.registry.avro import avro_reader
from processor.kafka.registry.decoding import Reader, unframe
from processor.kafka.registry.json_schema import read_json
from processor.kafka.registry.protobuf import ProtobufReader, is_proto_source
from processor.kafka.threads import in_background

WAIT_S = 3.0
REQUEST_TIMEOUT_S = 10.0
# An id that the registry lacks may yet be imported or replicated, so it is asked for again.
LOOKUP_LIFE_S = 30.0
MAX_LOOKUPS = 4096
SCHEMA_NOT_FOUND = 40403

logging.getLogger("httpx2").setLevel(logging.WARNING)


class Client:
    """Reads messages in Confluent's framing. For one thread at a time."""

    def __init__(self, url: str, topic: str = "") -> None:
        """Makes no request. The URL may hold a percent-encoded `user:password@`."""
        config = _client_config(url)
        # Only given a subject does the registry look beyond its default context.
        self._url, self._subject = config["url"], f"{topic}-value" if topic else None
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

    def read(self, value: bytes, headers: Headers | None) -> Any:
        """Return the record as plain data, which msgspec can encode as JSON.

        A new schema blocks for up to WAIT_S. Raises UnreadableError if the message is at fault,
        and otherwise UnavailableError, after which the same message should be tried again.
        """
        schema_id, body = unframe(value, headers)
        reader = self._readers.get(schema_id) or self._await_reader(schema_id)
        try:
            return reader(body)
        except Exception:  # the decoders raise all sorts, and quote the record when they do
            raise UnreadableError(f"does not fit schema {schema_id}") from None

    def transcribe(self, value: bytes, headers: Headers | None) -> bytes:
        """The record as unchecked JSON. Empty for a new schema or a fault: those are for `read`."""
        try:
            schema_id, body = unframe(value, headers)
            reader = self._readers[schema_id]
            return body if reader is read_json else msgspec.json.encode(reader(body))
        except Exception:
            return b""

    def _await_reader(self, schema_id: int | UUID) -> Reader:
        # In a thread, as HTTP time-outs bound neither DNS nor a chain of references. A slow
        # lookup goes on, and a later call collects it.
        lookup = self._lookups.get(schema_id)
        if lookup is None:
            lookup = self._lookups[schema_id] = in_background(lambda: self._look_up(schema_id))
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

    def _look_up(self, schema_id: int | UUID) -> Reader | None:
        try:
            return self._new_reader(schema_id)
        except Exception:
            # Or they would keep an answer that was of no use.
            self._client.clear_caches()
            self._descriptor_client.clear_caches()
            raise

    def _new_reader(self, schema_id: int | UUID) -> Reader | None:
        try:
            schema = self._fetch(self._client, schema_id)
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
            return avro_reader(schema, self._client)
        if schema.schema_type == "JSON":
            return read_json
        if schema.schema_type != "PROTOBUF":
            raise ValueError(f"its type is {schema.schema_type}")
        # Only now, as some registries fail if asked to compile anything but .proto source.
        if is_proto_source(schema):
            schema = self._fetch(self._descriptor_client, schema_id, "serialized")
        return ProtobufReader(schema, self._fetch_import)

    def _fetch(
        self, client: SchemaRegistryClient, id_: int | UUID, fmt: str | None = None
    ) -> Schema:
        if isinstance(id_, UUID):
            return client.get_schema_by_guid(str(id_), fmt)
        return client.get_schema(id_, self._subject, fmt=fmt)

    def _fetch_import(self, reference: Any) -> Schema:
        where = reference.subject, reference.version
        schema = self._client.get_version(*where, deleted=True).schema
        if is_proto_source(schema):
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
