import json
import random
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from processor.errors import UserError
from processor.features.layout import MAX_FEATURES, Category, Layout, Number, array_layout
from processor.features.wishes import FormatName, Wishes
from processor.formats.catalogue import FORMATS, REGISTRY, Catalogue
from processor.formats.decoder import Decoder
from processor.formats.picker import Picker
from processor.formats.records import MAX_DEPTH, MAX_MESSAGE_BYTES, MAX_RECORDS_IN_MESSAGE, Batch
from processor.formats.screening import hopeless
from processor.model.recipe import Recipe
from processor.opening import Opening
from tests.support.shapes import SHAPES, readings

AB = Layout((Number(("a",)), Number(("b",))))


def batch(values):
    return Batch(0, range(len(values)), list(values))


def decoded(values, layout=AB, **wishes):
    records, _, rejected = Decoder(Wishes(**wishes)).decode(batch(values), layout)
    rows = np.where(np.isnan(records.rows), None, records.rows).tolist()
    return rows, {each.position: each.rejection.reason for each in rejected}


def as_record(value, format_name):
    records, _, _ = Decoder(Wishes(format=format_name)).decode(batch([value]), Layout())
    return [json.loads(text) for text in records.texts]


@pytest.mark.parametrize(
    ("value", "row"),
    [
        (b' {"z":{"a":9},"b":-4e2,\n"a":3,"t":"\xc3\xa9"} ', [3, -400]),
        (b'\xef\xbb\xbf{"\\u0061":1,"b":2}', [1, 2]),
        (b'{"a":null,"b":1}', [None, 1]),
        (b'{"a":2},', [2, None]),
        (b'{"a":-Infinity,"b":1,"note":"NaN \\" nan"}', [None, 1]),
        (b'{"a":" +1,5","b":"NA"}', [1.5, None]),
        (b'{"a":"007","b":1e22}', [7, 1e22]),
        (b'{"a":{"scale":2,"value":"/w=="},"b":"unavailable"}', [-0.01, None]),
    ],
)
def test_spellings_of_numbers(value, row):
    assert decoded([value]) == ([row], {})


def test_a_record_with_nan_goes_into_the_output_as_valid_json():
    [text] = Decoder(Wishes()).decode(batch([b'{"a": NaN, "b": 1, "s": "NaN"}']), AB).bodies
    assert text == b'{"a":null,"b":1,"s":"NaN"}'


@pytest.mark.parametrize(
    ("value", "layout", "reason"),
    [
        (b"", AB, "unreadable"),
        (b"null", AB, "unreadable"),
        (b'{"a":1,"b":2', AB, "unreadable"),
        (b'{"a":1,"b":2}{"a":1,"b":2}', AB, "unreadable"),
        (b'{"a":1,"b":2,"skipped":"\xff"}', AB, "unreadable"),
        (b'{"a":1,"b":2,"skipped":"\\x"}', AB, "unreadable"),
        (b"[1,2,3]", array_layout(2), "wrong_length"),
        (b"[]", array_layout(2), "wrong_length"),
        (b'{"c":1}', AB, "too_few_features"),
        (b"[1,2]", AB, "too_few_features"),
        (b"[null,null,1]", array_layout(3), "too_few_features"),
        (b'{"a":1,"b":"two"}', AB, "wrong_value"),
        (b'{"a":1,"b":true}', AB, "wrong_value"),
        (b'{"a":1,"b":[2]}', AB, "wrong_value"),
        (b'{"a":1,"b":"1,234"}', AB, "wrong_value"),
        (b'{"a":1,"b":1e300}', AB, "wrong_value"),
        (b'{"a":1,"b":1e999}', AB, "wrong_value"),
        pytest.param(b'{"a":1,"b":%s}' % (b"9" * 5000), AB, "unreadable", id="digits"),
        (b'{"a":1,"b":2,"__deleted":"true"}', AB, "delete"),
        (b'{"before":{"a":1},"after":null,"op":"d"}', AB, "delete"),
        (b'{"schema":{},"payload":{"source":{},"op":"t"}}', AB, "delete"),
    ],
)
def test_each_kind_of_bad_record_has_its_reason(value, layout, reason):
    assert decoded([value], layout) == ([], {0: reason})


def test_a_field_named_op_is_not_always_debeziums():
    assert decoded([b'{"a":1,"b":2,"op":"d","source":"atm"}']) == ([[1, 2]], {})


def nested(levels):
    return b'{"a":1,"b":2,"z":' + b'{"z":' * (levels - 1) + b"0" + b"}" * levels


@pytest.mark.parametrize(
    ("value", "limit"),
    [
        (nested(MAX_DEPTH + 1), MAX_DEPTH),
        (b'{"z":' + b"[" * 1_000_000, MAX_DEPTH),
        (b"[" + b"1," * MAX_FEATURES + b"1]", MAX_FEATURES),
        (b"[1]" + b" " * MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES),
        (b"1\n" * (MAX_RECORDS_IN_MESSAGE + 1), MAX_RECORDS_IN_MESSAGE),
        (b"[" + b"[1]," * MAX_RECORDS_IN_MESSAGE + b"[1]]", MAX_RECORDS_IN_MESSAGE),
    ],
    ids=["deep", "endless", "wide", "long", "lines", "items"],
)
def test_past_a_limit_the_refusal_names_it(value, limit):
    [rejected] = hopeless(batch([value]), Decoder(Wishes()))
    assert rejected.rejection.reason == "too_large"
    assert str(limit) in rejected.rejection.detail


def test_headers_are_not_copied_without_end():
    many = Batch(
        0, [0], [b"[" + b"[1]," * 999 + b"[1]]"], keys=[None], headers=[[("h", bytes(9999))]]
    )
    [rejected] = Decoder(Wishes()).decode(many, array_layout(1)).rejected
    assert rejected.rejection.reason == "too_large"


def test_up_to_the_limits_records_are_read():
    assert decoded([nested(MAX_DEPTH)]) == ([[1, 2]], {})
    wide = json.dumps([1] * MAX_FEATURES).encode()
    rows, rejected = decoded([wide, b"[2]"] * 20, array_layout(MAX_FEATURES))
    assert (np.sum(rows), list(rejected)) == (20 * MAX_FEATURES, list(range(1, 40, 2)))


def test_a_category_is_a_column_for_each_value_and_none_for_a_new_one():
    layout = Layout(AB.numbers[:1], (Category(("s",), ("402", "true", "é")),))
    values = [b'{"a":1,"s":%s}' % s for s in (b"402.0", b'"402"', b"true", b'"\\u00e9"', b'"new"')]
    rows, _ = decoded(values, layout)
    assert [row[1:] for row in rows] == [[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (("kind=pump",), [1]),
        (("kind=pump", "kind=fan"), [1, 2]),
        (("kind=*", "t.v=7"), [2]),
        ((r"t\.v=[x]*",), [3]),
    ],
)
def test_where(where, kept):
    values = [
        b'{"a":1,"kind":"pump"}',
        b'{"a":2,"kind":"fan","t":{"v":7.0}}',
        b'{"a":3,"kind":null,"t.v":"[x] y"}',
    ]
    rows, rejected = decoded(values, where=where)
    assert [row[0] for row in rows] == kept
    assert set(rejected.values()) == {"filtered"}


def test_a_bad_record_in_a_message_spoils_only_itself():
    lines = [b"1,2", b"3,x", b"5,6"]
    records, _, [bad] = Decoder(Wishes(format="csv")).decode(
        batch([b"\n".join(lines), b"7,8\n"]), array_layout(2)
    )
    assert records.rows.tolist() == [[1, 2], [5, 6], [7, 8]]
    assert (records.positions.tolist(), records.indexes.tolist()) == ([0, 0, 1], [0, 2, -1])
    assert list(records.sources) == [b"1,2", b"5,6", b"7,8\n"]
    assert bad[:3] == (0, 1, b"3,x")


@pytest.mark.parametrize(
    ("value", "format_name", "records"),
    [
        (
            rb'a\ b,t\,=x\=y f\ 1=-1.5e1,i=2i,u=3u,b=F,s="q\", z=1" 7' + b"\n# a comment\n",
            "influx",
            [
                {
                    "name": "a b",
                    "tags": {"t,": "x=y"},
                    "fields": {"f 1": -15, "i": 2, "u": 3, "b": False, "s": 'q", z=1'},
                    "timestamp": 7,
                }
            ],
        ),
        (
            b'a s="one\ntwo"\nb n=1',
            "influx",
            [
                {"name": "a", "tags": {}, "fields": {"s": "one\ntwo"}, "timestamp": None},
                {"name": "b", "tags": {}, "fields": {"n": 1}, "timestamp": None},
            ],
        ),
        (
            b'[{"data_base64":"WzFd"},{"data":[2],"data_base64":null}]',
            "cloudevents",
            [{"data": [1]}, {"data": [2]}],
        ),
        (
            b'{"schema":{"items":{"name":"org.apache.kafka.connect.data.Decimal",'
            b'"parameters":{"scale":"1"}}},"payload":["Dw=="]}',
            "connect",
            [{"schema": None, "payload": [1.5]}],
        ),
        (b'"a;b", 1.5,,007\r\n21.5', "csv", [["a;b", 1.5, None, "007"], [21.5]]),
        (b"1,5\tNA\t9007199254740993", "csv", [["1,5", "NA", 2**53 + 1]]),
        (struct.pack("<3f", 1.5, np.nan, np.inf), "float32", [[1.5, None, None]]),
        (
            b'{"site":"a","readings":[{"t":1},{"t":2}]}',
            "json",
            [{"site": "a", "t": 1}, {"site": "a", "t": 2}],
        ),
        (b'{"t":0.5,"events":[{"n":1}]}', "json", [{"t": 0.5, "events": [{"n": 1}]}]),
        (
            b'{"specversion":"1.0","data":[{"t":1}]}',
            "json",
            [{"specversion": "1.0", "data": {"t": 1}}],
        ),
        (b'{"total":5,"lines":[{"n":1}]}', "json", [{"total": 5, "lines": [{"n": 1}]}]),
    ],
)
def test_formats_give_these_records(value, format_name, records):
    assert as_record(value, format_name) == records


def test_a_csv_column_with_decimal_commas_may_have_three_places():
    values = [b"%d,%s;7,25" % (n, b"125" if n % 2 else b"5") for n in range(1, 99)]
    opening = Opening(Recipe(features=("0",)), Decoder(Wishes()))
    opening.add(batch(values))
    rows, rejected = decoded(values, opening.choose(is_final=True).layout)
    assert (rows[:2], rejected) == ([[1.125], [2.5]], {})


def test_a_device_has_one_name_however_it_is_escaped():
    texts = [b'{"d":"caf\\u00e9"}', '{"d":"café"}'.encode(), b'{"d":7}', b"{}"]
    assert Picker(["d"]).unquoted(texts, "d") == ["café".encode(), "café".encode(), b"7", b""]


def detect(messages):
    return Catalogue(None).detect([(message, None) for message in messages])


@pytest.mark.parametrize("dtype", ["<f4", "<f8", ">f4", ">f8"])
@pytest.mark.parametrize("width", [1, 2, 3, 16])
@pytest.mark.parametrize("places", [1, 3, 12])
def test_packed_floats_are_told_apart(dtype, width, places):
    rows = np.random.default_rng(0).normal(20, 9, (300, width)).round(places).astype(dtype)
    name = f"float{8 * int(dtype[2])}" + "be" * (dtype[0] == ">")
    assert detect([row.tobytes() for row in rows]) == name


@pytest.mark.parametrize(
    "write",
    [lambda n: struct.pack("<2d", n + 1, 3), lambda n: struct.pack("<2f", n * 1e-15, 2 + n / 99)],
)
def test_packed_floats_that_read_both_ways_ask_for_the_format(write):
    with pytest.raises(UserError, match=r"--format float\d\d or --format float\d\d"):
        detect(list(map(write, range(100))))


def test_avro_without_a_registry_asks_for_one():
    opening = Opening(Recipe(), Decoder(Wishes()))
    opening.add(batch([b"\0\0\0\0\x2b" + struct.pack("<2d", n / 7, 2) for n in range(50)]))
    with pytest.raises(UserError, match="--schema-registry"):
        opening.choose(is_final=True)


def test_every_format_can_be_named():
    assert set(FormatName.__args__) == {*FORMATS, REGISTRY}


def damage(message, draws):
    pieces = [
        b"",
        b"\xff",
        b"\0",
        b"NaN",
        b"9" * 400,
        b"[" * 70,
        *(bytes([c]) for c in b'{}[]",:;=\\ \n-.e0'),
    ]
    for _ in range(draws.randint(1, 4)):
        at = draws.randrange(len(message) + 1)
        message = message[:at] + draws.choice(pieces) + message[at + draws.choice([0, 1, 9]) :]
    return message


@pytest.mark.parametrize("shape", SHAPES)
def test_damaged_messages_are_accounted_for_and_leave_their_neighbours_alone(shape):
    good, draws = SHAPES[shape].write(readings(210)), random.Random(0)
    decoder = Decoder(Wishes())
    opening = Opening(Recipe(), decoder)
    opening.add(batch(good))
    layout = opening.choose(is_final=True).layout
    mixed = [value for message in good for value in (message, damage(message, draws))]

    records, bodies, rejected = decoder.decode(batch(mixed), layout)

    clean = decoder.decode(batch(good), layout).records
    assert np.array_equal(records.rows[records.positions % 2 == 0], clean.rows, equal_nan=True)
    assert {*records.positions.tolist(), *(r.position for r in rejected)} == set(range(len(mixed)))
    assert not np.isinf(records.rows).any()
    for body in bodies:
        json.loads(body.decode(), parse_constant=pytest.fail)
    opening.add(batch(mixed))
    assert opening.choose(is_final=True, current=layout).layout.paths


TEXTS = st.text('{}[]",:;= \nab-.e019ntrul\\', max_size=30).map(str.encode)


@settings(max_examples=150)
@given(st.lists(st.binary(max_size=24) | TEXTS, min_size=1, max_size=6))
def test_no_bytes_crash_any_decoder(values):
    for name in [None, *FORMATS]:
        records, _, rejected = Decoder(Wishes(format=name)).decode(batch(values), array_layout(2))
        assert {*records.positions.tolist(), *(r.position for r in rejected)} == set(
            range(len(values))
        )
