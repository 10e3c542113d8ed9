"""Schema registries on loopback, one real and one a double, and a writer of messages for them."""

import json
import os
import signal
import subprocess
import tarfile
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit
from uuid import UUID

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, json_format, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message_factory import GetMessageClass

from tests.support.broker import START_TIMEOUT_S, free_port, is_listening

APICURIO_VERSION = "2.6.13.Final"  # 3.3 needs Java 21
INSTALL_HINT = "a real schema registry needs Java 17+ and Maven: install them"


def fetch_apicurio():
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "streammeans"
    home = cache / f"apicurio-{APICURIO_VERSION}"
    if not home.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            artifact = f"io.apicurio:apicurio-registry-app:{APICURIO_VERSION}:tar.gz:all"
            options = [f"-Dartifact={artifact}", f"-DoutputDirectory={folder}"]
            subprocess.run(["mvn", "-q", "-B", "dependency:copy", *options], check=True, cwd=folder)
            with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
                archive.extractall(Path(folder, "whole"), filter="data")
            Path(folder, "whole").rename(home)
    return home / f"apicurio-registry-app-{APICURIO_VERSION}-runner.jar"


class Apicurio:
    def __init__(self, url, process):
        self.url, self._process = url, process

    @contextmanager
    def down(self):
        """Requests hang. It is frozen and not stopped, as its schemas are only in memory."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)


@contextmanager
def real_registry():
    port = free_port()
    options = ["http.host=127.0.0.1", f"http.port={port}", "log.console.level=ERROR"]
    java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", *(f"-Dquarkus.{o}" for o in options)]
    with subprocess.Popen([*java, "-jar", fetch_apicurio()]) as process:
        try:
            deadline = time.monotonic() + START_TIMEOUT_S
            while not is_listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("Apicurio did not start; its own output says why")
                time.sleep(0.1)
            yield Apicurio(f"http://127.0.0.1:{port}/apis/ccompat/v7", process)
        finally:
            process.kill()


class FakeRegistry:
    """As much of Confluent's API as the serdes use, GUIDs included. A context manager."""

    def __init__(self):
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.requests = []  # the path and the Authorization header of each
        self.answer = None  # a status and a body to give, whatever is asked
        self.gives_descriptors = True
        self._schemas = []
        self._is_awake = threading.Event()
        self._is_awake.set()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), _Handler)
        self._server.registry = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @contextmanager
    def down(self):
        """Connections are refused."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    @contextmanager
    def hanging(self):
        """Requests are answered only afterwards."""
        self._is_awake.clear()
        try:
            yield
        finally:
            self._is_awake.set()

    def respond(self, path, authorization, posted):
        self.requests.append((path, authorization))
        self._is_awake.wait()
        if self.answer:
            return self.answer
        match [unquote(part) for part in urlsplit(path).path.split("/")[1:]]:
            case ["subjects", subject, *_] if posted:
                return 200, json.dumps(self._register(subject, posted))
            case ["subjects", subject, "versions", version]:
                wanted, error_code = {"subject": subject, "version": int(version)}, 40401
            case ["schemas", "ids", id_] if int(id_) < 2**31:
                wanted, error_code = {"id": int(id_)}, 40403
            case ["schemas", "guids", guid]:
                wanted, error_code = {"guid": guid}, 40403
            case _:
                return 404, json.dumps({"error_code": 404, "message": "HTTP 404 Not Found"})
        found = self._find(wanted)
        if not found:
            return 404, json.dumps({"error_code": error_code, "message": "Not found"})
        is_compiled = self.gives_descriptors and "format=serialized" in path
        if found["schemaType"] == "PROTOBUF" and not is_compiled:
            found = found | {"schema": 'syntax = "proto3";'}
        return 200, json.dumps(found)

    def _find(self, wanted):
        return next((schema for schema in self._schemas if wanted.items() <= schema.items()), None)

    def _register(self, subject, posted):
        schema = posted | {"subject": subject}
        if not self._find(schema):
            id_ = len(self._schemas) + 1
            version = 1 + sum(other["subject"] == subject for other in self._schemas)
            self._schemas.append(
                schema | {"id": id_, "guid": str(UUID(int=id_)), "version": version}
            )
        return self._find(schema)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        posted = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        registry = self.server.registry
        status, body = registry.respond(self.path, self.headers["Authorization"], posted)
        with suppress(ConnectionError):  # the client gave up
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Writer:
    """Each format's method gives a function from a dict to a message's value.

    Its first call registers the schema. With `guid_header`, it gives the value and the headers.
    """

    def __init__(self, url, topic="readings", guid_header=False):
        self._client = SchemaRegistryClient({"url": url})
        self._topic, self._guid_header = topic, guid_header
        self._options = {"subject.name.strategy.type": "TOPIC"}
        if guid_header:
            self._options["schema.id.serializer"] = header_schema_id_serializer

    def avro(self, schema, references=()):
        """`references` are named schemas, each registered under a subject of its own."""
        links = []
        for named in references:
            subject, part = f"{self._topic}-{named['name']}", Schema(json.dumps(named), "AVRO")
            self._client.register_schema(subject, part)
            version = self._client.lookup_schema(subject, part).version
            links.append(SchemaReference(named["name"], subject, version))
        whole = Schema(json.dumps(schema), "AVRO", links)
        return self._bind(AvroSerializer(self._client, whole, conf=self._options))

    def json_schema(self, schema):
        # Apicurio knows a JSON Schema by this key.
        text = json.dumps({"$schema": "http://json-schema.org/draft-07/schema#"} | schema)
        return self._bind(JSONSerializer(text, self._client, conf=self._options))

    def protobuf(self, message_class):
        serialize = self._bind(ProtobufSerializer(message_class, self._client, self._options))
        return lambda record: serialize(json_format.ParseDict(record, message_class()))

    def _bind(self, serializer):
        def serialize(record):
            headers = []
            context = SerializationContext(self._topic, MessageField.VALUE, headers)
            value = serializer(record, context)
            return (value, headers) if self._guid_header else value

        return serialize


def avro_record(name="Reading", /, **types):
    fields = [{"name": field, "type": type_} for field, type_ in types.items()]
    return {"type": "record", "name": name, "fields": fields}


def proto_message(**types):
    """A flat proto3 class, as in `proto_message(temp="double", site="string")`."""
    fields = " ".join(
        f'field {{ name: "{name}" number: {number} type: TYPE_{type_.upper()} }}'
        for number, (name, type_) in enumerate(types.items(), start=1)
    )
    file = f'name: "reading.proto" syntax: "proto3" message_type {{ name: "Reading" {fields} }}'
    return proto_class("Reading", file)


def proto_class(full_name, *files):
    """`files` are FileDescriptorProtos in text format, each after those that it imports."""
    pool, added = descriptor_pool.DescriptorPool(), set()

    def add(file):
        for name in set(file.dependency) - added:
            built_in = descriptor_pool.Default().FindFileByName(name)
            add(FileDescriptorProto.FromString(built_in.serialized_pb))
        pool.Add(file)
        added.add(file.name)

    for text in files:
        add(text_format.Parse(text, FileDescriptorProto()))
    return GetMessageClass(pool.FindMessageTypeByName(full_name))
