import base64
import json
import logging
import math
import struct
import sys
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from io import BytesIO
from uuid import UUID, uuid4

import fastavro
import msgspec
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from hypothesis import given, settings
from hypothesis import strategies as st

from processor.errors import UnavailableError, UnreadableError, UserError
from processor.features.layout import Layout, Number
from processor.features.wishes import Wishes
from processor.kafka.registry import client as module
from processor.kafka.registry import connect
from processor.kafka.registry.client import Client
from processor.model.recipe import Recipe
from processor.settings import RegistrySettings
from tests.conftest import require
from tests.support import broker, decoding
from tests.support.data import run_pipeline, same_grouping
from tests.support.kafka import wait_for
from tests.support.registry import (
    INSTALL_HINT,
    FakeRegistry,
    Writer,
    avro_record,
    proto_class,
    proto_message,
    real_registry,
)
from tests.support.shapes import flat, readings

WIDENED_TENTH = struct.unpack("f", struct.pack("f", 0.1))[0]

AVRO_PLACE = avro_record("Place", lat="double")
AVRO_PUMP = avro_record(
    "Pump",
    flow_rate="float",
    hum=["null", "double"],
    price={"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
    at={"type": "long", "logicalType": "timestamp-millis"},
    state={"type": "enum", "name": "State", "symbols": ["OFF", "ON"]},
    raw="bytes",
    place=["null", "Place"],
    bands={"type": "array", "items": "int"},
    extra={"type": "map", "values": "double"},
    spare=["null", "Pump"],
)
AVRO_VALUES = {
    "flow_rate": 0.1,
    "hum": 40.25,
    "price": Decimal("-12.34"),
    "at": datetime(2024, 5, 6, tzinfo=UTC),
    "state": "ON",
    "raw": b"hi",
    "place": {"lat": 1.5},
    "bands": [1, 2],
    "extra": {"a": 0.5},
    "spare": None,
}

PROTO_PLACE = """
    name: "place.proto" package: "geo" syntax: "proto3"
    dependency: "google/protobuf/wrappers.proto"
    message_type { name: "Place"
      field { name: "lat" number: 1 type: TYPE_DOUBLE }
      field { name: "height" number: 2 type_name: ".google.protobuf.FloatValue" } }
"""
PROTO_PLANT = """
    name: "plant.proto" package: "plant" syntax: "proto3"
    dependency: ["place.proto", "google/protobuf/timestamp.proto", "google/protobuf/struct.proto",
      "google/protobuf/duration.proto", "confluent/type/decimal.proto"]
    enum_type { name: "State" value { name: "OFF" number: 0 } value { name: "ON" number: 1 } }
    message_type { name: "First" field { name: "other" number: 1 type: TYPE_STRING } }
    message_type { name: "Hall" nested_type { name: "Pump"
      field { name: "flow_rate" number: 1 type: TYPE_FLOAT }
      field { name: "count" number: 2 type: TYPE_INT64 }
      field { name: "hum" number: 3 type: TYPE_DOUBLE proto3_optional: true oneof_index: 0 }
      field { name: "state" number: 4 type: TYPE_ENUM type_name: ".plant.State" }
      field { name: "at" number: 5 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
      field { name: "places" number: 6 label: LABEL_REPEATED type_name: ".geo.Place" }
      field { name: "bands" number: 7 label: LABEL_REPEATED type: TYPE_FLOAT }
      field { name: "extra" number: 8 label: LABEL_REPEATED type_name: "ExtraEntry" }
      field { name: "notes" number: 9 type_name: ".google.protobuf.Struct" }
      field { name: "price" number: 10 type_name: ".confluent.type.Decimal" }
      field { name: "took" number: 11 type_name: ".google.protobuf.Duration" }
      field { name: "spare" number: 12 type_name: ".plant.Hall.Pump" }
      oneof_decl { name: "_hum" }
      nested_type { name: "ExtraEntry" options { map_entry: true }
        field { name: "key" number: 1 type: TYPE_INT32 }
        field { name: "value" number: 2 type: TYPE_DOUBLE } } } }
"""
PROTO_PUMP = proto_class("plant.Hall.Pump", PROTO_PLACE, PROTO_PLANT)
PROTO_ZEROS = {"flow_rate": 0, "count": 0, "state": "OFF", "places": [], "bands": [], "extra": {}}
PROTO_VALUES = {
    "flow_rate": 0.1,
    "count": 2**60 + 1,
    "hum": 0.0,
    "state": "ON",
    "at": "2024-05-06T00:00:00Z",
    "places": [{"lat": 1.5, "height": 0.1}],
    "bands": [0.1],
    "extra": {"7": 0.5},
    "notes": {"a": [1.5, None, "b"]},
    "price": {"value": base64.b64encode((-1234).to_bytes(2, signed=True)).decode(), "scale": 2},
    "took": "1.5s",
    "spare": {},
}
KINDS = ["avro", "protobuf", "json"]


@pytest.fixture(scope="module")
def apicurio():
    require(broker.has_maven(), INSTALL_HINT)
    with real_registry() as server:
        yield server


@pytest.fixture
def fake():
    with FakeRegistry() as server:
        yield server


@pytest.fixture(params=["apicurio", "fake"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def writer(server):
    return Writer(server.url, topic=uuid4().hex)


def as_json(record):
    return msgspec.json.decode(msgspec.json.encode(record))


def write_doubles(writer, kind, record):
    types = dict.fromkeys(record, "double")
    if kind == "avro":
        return writer.avro(avro_record(**types))(record)
    if kind == "protobuf":
        return writer.protobuf(proto_message(**types))(record)
    return writer.json_schema({"type": "object", "required": list(record)})(record)


def framed(schema_id):
    return b"\0" + schema_id.to_bytes(4)


def avro_long(number):
    fastavro.schemaless_writer(out := BytesIO(), "long", number)
    return out.getvalue()


def test_avro_becomes_plain_data(server, writer):
    value = writer.avro(AVRO_PUMP, [AVRO_PLACE])(AVRO_VALUES | {"spare": AVRO_VALUES})
    changed = {"flow_rate": WIDENED_TENTH, "price": -12.34, "at": "2024-05-06T00:00:00Z"}
    plain = AVRO_VALUES | changed | {"raw": "aGk="}
    assert as_json(Client(server.url, "pumps").read(value, None)) == plain | {"spare": plain}


def test_protobuf_becomes_plain_data(server, writer):
    value = writer.protobuf(PROTO_PUMP)(PROTO_VALUES)
    assert as_json(Client(server.url, "other").read(value, None)) == PROTO_VALUES | {
        "flow_rate": WIDENED_TENTH,
        "places": [{"lat": 1.5, "height": WIDENED_TENTH}],
        "bands": [WIDENED_TENTH],
        "price": -12.34,
        "took": 1.5,
        "spare": PROTO_ZEROS,
    }


@pytest.mark.parametrize("kind", KINDS)
def test_schemas_evolve_mid_topic(server, writer, kind):
    old, new = {"temp": 21.5}, {"rpm": 0.0, "temp": 22.5}
    values = [write_doubles(writer, kind, record) for record in (old, new, old)]
    registry = Client(server.url)
    assert values[0][:5] != values[1][:5]
    assert [registry.read(value, [("trace", None)]) for value in values] == [old, new, old]


@pytest.mark.parametrize("kind", KINDS)
def test_nan_spoils_only_its_own_field(fake, kind):
    nan = "NaN" if kind == "protobuf" else math.nan
    value = write_doubles(Writer(fake.url), kind, {"temp": nan, "rpm": 1.0})
    assert as_json(Client(fake.url).read(value, None)) == {"temp": None, "rpm": 1.0}


def test_a_time_out_of_range_spoils_only_its_own_field(fake):
    writer, registry = Writer(fake.url), Client(fake.url)
    value = writer.avro(AVRO_PUMP, [AVRO_PLACE])(AVRO_VALUES | {"at": 2**63 - 1})
    assert registry.read(value, None)["at"] is None
    value = writer.protobuf(PROTO_PUMP)({}) + PROTO_PUMP(at={"seconds": 2**62}).SerializeToString()
    assert registry.read(value, None) == PROTO_ZEROS | {"at": None}


def test_an_avro_schema_may_be_a_bare_number(fake):
    fake.answer = 200, '{"schema": "\\"double\\""}'
    assert Client(fake.url).read(framed(1) + struct.pack("<d", 1.5), None) == 1.5


def test_the_schema_may_be_named_in_a_header(fake):
    writer, registry = Writer(fake.url, guid_header=True), Client(fake.url)
    assert registry.read(*writer.avro(avro_record(n="int"))({"n": 1})) == {"n": 1}
    assert registry.read(*writer.json_schema({})({"n": 1})) == {"n": 1}
    assert registry.read(*writer.protobuf(PROTO_PUMP)({})) == PROTO_ZEROS


@pytest.mark.parametrize(
    ("value", "header", "cause"),
    [
        (b"", None, "does not start with"),
        (b'{"temp": 1}', None, "does not start with"),
        (framed(2**31), None, "does not start with"),
        (framed(9999) + b"x", None, "has no schema 9999"),
        (b"x", b"\1short", "holds no schema GUID"),
        (b"x", b"\1" + UUID(int=9999).bytes, "has no schema"),
    ],
)
def test_a_message_without_a_schema_is_unreadable(server, value, header, cause):
    with pytest.raises(UnreadableError, match=cause):
        Client(server.url).read(value, [("__value_schema_id", header)])


@pytest.mark.parametrize("kind", KINDS)
def test_a_short_or_long_message_is_unreadable(fake, kind):
    value = write_doubles(Writer(fake.url), kind, {"temp": 21.5})
    for bad in (value[:-1], value + b"\xff"):
        with pytest.raises(UnreadableError, match=r"^does not fit schema 1$"):
            Client(fake.url).read(bad, None)


def test_an_outage_blames_no_record_and_spares_known_schemas(server, writer, monkeypatch):
    known, new = (write_doubles(writer, "avro", {name: 1.0}) for name in "ab")
    registry = Client(server.url)
    registry.read(known, None)
    with server.down(), monkeypatch.context() as patch:
        patch.setattr(module, "WAIT_S", 0.2)
        assert registry.read(known, None) == {"a": 1.0}
        with pytest.raises(UnavailableError, match="that the registry is up"):
            registry.read(new, None)
    assert registry.read(new, None) == {"b": 1.0}


@pytest.mark.parametrize("kind", KINDS)
def test_a_transcribed_message_reads_as_a_parsed_one(fake, kind):
    value = write_doubles(Writer(fake.url), kind, {"temp": 21.5, "rpm": 7.0})
    bodies = decoding.damaged(value[5:], 2000, b'\0\1\2\x09\xff19,"[{')
    layout = Layout((Number(("temp",)), Number(("rpm",))))
    values, wishes = [value[:5] + body for body in bodies], Wishes(format="registry")
    decoding.assert_read_alike(values, layout, wishes, Client(fake.url))


def test_an_avro_type_may_be_reached_by_two_references(fake):
    schemas, links = SchemaRegistryClient({"url": fake.url}), {}
    for name, uses in {"Place": [], "A": ["Place"], "B": ["Place"], "Top": ["A", "B"]}.items():
        record = avro_record(name, **({used: used for used in uses} or {"n": "int"}))
        schema = Schema(json.dumps(record), "AVRO", [links[used] for used in uses])
        schema_id = schemas.register_schema(name, schema)
        links[name] = SchemaReference(name, name, 1)
    record = Client(fake.url).read(framed(schema_id) + avro_long(1) + avro_long(2), None)
    assert record == {"A": {"Place": {"n": 1}}, "B": {"Place": {"n": 2}}}


def test_a_protobuf_topic_may_mix_the_types_of_one_schema(fake):
    pump, registry = Writer(fake.url).protobuf(PROTO_PUMP)({}), Client(fake.url)
    first = pump[:5] + b"\0" + b"\x0a\1x"
    records = [registry.read(value, None) for value in (pump, first, pump)]
    assert records == [PROTO_ZEROS, {"other": "x"}, PROTO_ZEROS]


def test_a_slow_lookup_is_collected_by_a_later_call(fake, monkeypatch):
    value, registry = write_doubles(Writer(fake.url), "avro", {"a": 1.0}), Client(fake.url)
    fake.requests.clear()
    with fake.hanging(), monkeypatch.context() as patch:
        patch.setattr(module, "WAIT_S", 0.01)
        for _ in range(3):
            with pytest.raises(UnavailableError, match="no answer"):
                registry.read(value, None)
    assert registry.read(value, None) == {"a": 1.0}
    assert len(fake.requests) == 1


@pytest.mark.parametrize("guid_header", [False, True])
@pytest.mark.parametrize(
    ("status", "body", "advice"),
    [
        (500, '{"error_code": 50001}', "health"),
        (503, "<html>", "health"),
        (429, "", "load"),
        (401, '{"error_code": 401}', "password"),
        (403, '{"error_code": 40301}', "rights"),
        (404, '{"error_code": 404}', "path"),
        (404, "<html>", "path"),
        (302, "", "path"),
        (200, "<html>", "path"),
        (200, "{}", "URL"),
        (200, "[]", "URL"),
        (200, "", "URL"),
        (200, '{"schema": "{}", "schemaType": "XML"}', "XML"),
        (200, '{"schema": "{\\"type\\": \\"Absent\\"}"}', "the schema"),
    ],
)
def test_a_bad_answer_blames_no_record(fake, guid_header, status, body, advice):
    written = write_doubles(Writer(fake.url, guid_header=guid_header), "avro", {"a": 1.0})
    message, registry = written if guid_header else (written, None), Client(fake.url)
    fake.answer = status, body
    with pytest.raises(UnavailableError, match=advice):
        registry.read(*message)
    fake.answer = None
    assert registry.read(*message) == {"a": 1.0}


def test_a_wrong_path_blames_no_record(server):
    with pytest.raises(UnavailableError, match=r"HTTP 404.*path"):
        Client(server.url + "/wrong").read(framed(1) + b"x", None)


def test_a_registry_that_cannot_compile_protobuf_blames_no_record(fake):
    value = write_doubles(Writer(fake.url), "protobuf", {"a": 1.0})
    fake.gives_descriptors = False
    with pytest.raises(UnavailableError, match="format=serialized"):
        Client(fake.url).read(value, None)


@pytest.mark.parametrize("kind", KINDS)
def test_a_known_schema_costs_no_request(fake, kind):
    value, registry = write_doubles(Writer(fake.url), kind, {"a": 1.0}), Client(fake.url)
    registry.read(value, None)
    fake.requests.clear()
    assert registry.read(value, None) == {"a": 1.0}
    assert fake.requests == []


def test_only_so_many_unknown_ids_are_remembered(fake, monkeypatch):
    monkeypatch.setattr(module, "MAX_LOOKUPS", 2)
    registry = Client(fake.url)
    for schema_id in (1, 1, 2, 1, 2, 3, 4, 1):
        with pytest.raises(UnreadableError):
            registry.read(framed(schema_id), None)
    assert [path[-1] for path, _ in fake.requests] == list("12341")


def test_an_unknown_id_is_asked_for_again_in_time(fake, monkeypatch):
    monkeypatch.setattr(module, "LOOKUP_LIFE_S", 0)
    registry = Client(fake.url)
    with pytest.raises(UnreadableError):
        registry.read(framed(1), None)
    assert registry.read(write_doubles(Writer(fake.url), "avro", {"a": 1.0}), None) == {"a": 1.0}


def test_the_password_goes_to_the_registry_and_nowhere_else(fake, caplog):
    caplog.set_level(logging.DEBUG)
    url = fake.url.replace("//", "//ann:hunter2%40%2F,@")
    registry = Client(url)
    assert fake.requests == []
    fake.answer = 401, '{"message": "hunter2 is wrong"}'
    with pytest.raises(UnavailableError) as raised:
        registry.read(framed(1), None)
    assert fake.requests[0][1] == "Basic " + base64.b64encode(b"ann:hunter2@/,").decode()
    assert "hunter2" not in "".join(traceback.format_exception(raised.value)) + caplog.text
    assert [record for record in caplog.records if record.levelno >= logging.INFO] == []


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:8081",
        "ftp://localhost",
        "http://",
        "http://[::1",
        "http://localhost:1,http://localhost:2",
        "http://ann:hunter2/x@localhost",
        "http://ann:12/hunter2@localhost",
        "http://ann:12#hunter2@localhost",
        "ann:hunter2@localhost",
    ],
)
def test_a_malformed_url_is_refused_and_not_quoted(url):
    with pytest.raises(UserError, match="URL must be") as raised:
        Client(url)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_missing_certificates_are_the_users_to_put_right(fake, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(UserError, match="SSL_CERT_FILE"):
        Client(fake.url)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, module.__name__, None)
    with pytest.raises(UserError, match=r'pip install "\.\[registry\]"'):
        connect(RegistrySettings(schema_registry="http://127.0.0.1:1"))


def test_a_decimal_of_a_million_bytes_is_a_missing_value(fake):
    value = Writer(fake.url).avro(avro_record(a=AVRO_PUMP["fields"][2]["type"]))({"a": Decimal(0)})
    huge = value[:5] + avro_long(10**6) + b"\x7f" * 10**6
    assert Client(fake.url).read(huge, None) == {"a": None}


def test_the_service_follows_schemas_and_waits_out_an_outage(apicurio, deployment):
    stream = readings(900)
    records = [{"temp": r.temp, "rpm": r.rpm, "id": r.n} for r in stream]
    writers = [Writer(apicurio.url, topic=uuid4().hex) for _ in range(3)]
    schemas = [
        writers[0].avro(avro_record(temp="double", rpm="int", id="long")),
        writers[0].avro(avro_record(id="long", rpm=["null", "double"], temp="double")),
        writers[1].protobuf(proto_message(temp="double", rpm="int64", id="int64")),
        writers[2].json_schema({"type": "object"}),
    ]
    values = [schemas[max(0, n // 100 - 5)](record) for n, record in enumerate(records)]
    deployment.create()
    deployment.send([*values[:600], values[0][:-3]])
    assert "--schema-registry" in deployment.refusal()

    def wait_for_pause(replica, labelled):
        wait_for(lambda: replica.metric("paused"))
        assert "Cannot get schema" in replica.get("/healthz")[1]
        assert replica.metric("model_records") == labelled

    with apicurio.down():
        replica = deployment.start("--schema-registry", apicurio.url)
        wait_for_pause(replica, labelled=0)
    replica.wait_for_records(601)
    with apicurio.down():
        deployment.send(values[600:])
        wait_for_pause(replica, labelled=600)
    replica.wait_for_records(901)

    outputs, (as_json, _) = (
        deployment.outputs(),
        run_pipeline(list(map(flat, stream[:600])), Recipe()),
    )
    assert [output["input"] for output in outputs] == records
    assert [o["distance"] for o in outputs[:600]] == [o["distance"] for o in as_json]
    assert same_grouping([output["cluster"] for output in outputs], [r.regime for r in stream])
    assert [letter.value() for letter in deployment.read(deployment.dead_letters)] == [
        values[0][:-3]
    ]
    assert replica.metric("paused") == 0


@pytest.mark.parametrize(
    ("type_", "example", "body"),
    [
        ({"type": "array", "items": "null"}, [], avro_long(2**62) + b"\0"),
        ({"type": "array", "items": "null"}, [], avro_long(9000) * 1000 + b"\0"),
        ({"type": "array", "items": avro_record("Empty")}, [], avro_long(9_000_000) + b"\0"),
        ({"type": "map", "values": "null"}, {}, avro_long(2**62) + b"\0"),
        ("string", "", avro_long(2**62) + b"x"),
        (["null", "Reading"], None, b"\2" * 1_000_000 + b"\0"),
    ],
    ids=["nulls", "blocks", "empty records", "map", "string", "recursion"],
)
def test_avro_that_asks_for_too_much_is_unreadable(fake, type_, example, body):
    value = Writer(fake.url).avro(avro_record(a=type_))({"a": example})
    with pytest.raises(UnreadableError):
        Client(fake.url).read(value[:5] + body, None)


def nested_pumps(depth):
    message = inner = PROTO_PUMP()
    for _ in range(depth):
        inner = inner.spare
    inner.count = 1
    return message.SerializeToString()


@pytest.mark.parametrize(
    "body",
    [
        b"\xff" * 10**6,
        b"\2\1",
        b"\2\x7e",
        b"\4\2\0\x32\xff\xff\xff\xff\7",
        b"\4\2\0" + nested_pumps(500),
    ],
    ids=["endless index", "negative index", "absent index", "length", "recursion"],
)
def test_protobuf_that_asks_for_too_much_is_unreadable(fake, body):
    value = Writer(fake.url).protobuf(PROTO_PUMP)({})
    with pytest.raises(UnreadableError):
        Client(fake.url).read(value[:5] + body, None)


@pytest.mark.parametrize(
    "body", [b"[" * 10**6, b"9" * 10**6, b'"\\ud800"'], ids=["depth", "digits", "surrogate"]
)
def test_json_that_asks_for_too_much_is_unreadable(fake, body):
    value = Writer(fake.url).json_schema({})({})
    with pytest.raises(UnreadableError):
        Client(fake.url).read(value[:5] + body, None)


@pytest.fixture(scope="module")
def examples():
    """A registry, and a good value and its headers in each format and framing."""
    with FakeRegistry() as server:
        messages = []
        for guid_header in (False, True):
            writer = Writer(server.url, guid_header=guid_header)
            written = [
                writer.avro(AVRO_PUMP, [AVRO_PLACE])(AVRO_VALUES),
                writer.protobuf(PROTO_PUMP)(PROTO_VALUES),
                writer.json_schema({})(PROTO_VALUES),
            ]
            messages += written if guid_header else [(value, []) for value in written]
        yield Client(server.url), messages


def damaged(original):
    def splice(start, length, junk):
        return original[:start] + junk + original[start + length :]

    starts = st.integers(0, len(original))
    overwrite = st.builds(splice, starts, st.just(1), st.binary(min_size=1, max_size=1))
    return overwrite | st.builds(splice, starts, starts, st.binary())


@pytest.mark.parametrize("which", range(6))
@settings(max_examples=200)
@given(data=st.data())
def test_any_bytes_are_a_record_or_unreadable(examples, which, data):
    registry, messages = examples
    value, headers = messages[which]
    bad_value = data.draw(damaged(value))
    bad_headers = [(name, data.draw(st.just(guid) | damaged(guid))) for name, guid in headers]
    good = msgspec.json.encode(registry.read(value, headers), order="sorted")
    with suppress(UnreadableError):
        assert msgspec.json.encode(registry.read(bad_value, bad_headers))
    assert msgspec.json.encode(registry.read(value, headers), order="sorted") == good
