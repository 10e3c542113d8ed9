import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processor.features.layout import MAX_FEATURES, Layout, array_layout, candidates
from processor.formats.json_input import decode, layout_of
from processor.formats.records import Batch

AB = Layout(("a", "b"))


def decoded(values, layout):
    rows, rejections = decode(Batch(0, range(len(values)), values), layout)
    return np.where(np.isnan(rows), None, rows).tolist(), {
        position: r.reason for position, r in rejections.items()
    }


def test_fields_are_found_by_name_and_the_rest_ignored():
    values = [b'{"a":1,"b":2.5}', b' {"z":{"a":9},"b":-4e2,\n"a":3,"t":"\xc3\xa9"} ']
    assert decoded(values, AB) == ([[1, 2.5], [3, -400]], {})


@pytest.mark.parametrize("name", ["PM2.5", "class", 'pipe 2"', "\\Processor\\% Time", "é", ""])
def test_any_text_can_name_a_field(name):
    value = json.dumps({name: 7}).encode()
    assert layout_of(value, None) == Layout((name,))
    assert decoded([b"{", value], Layout((name,))) == ([[7]], {0: "not_json"})


@pytest.mark.parametrize(
    ("value", "layout", "reason"),
    [
        (b"", AB, "not_json"),
        (b'{"a":1,"b":2', AB, "not_json"),
        (b'{"a":1,"b":2}{"a":1,"b":2}', AB, "not_json"),
        (b'{"a":1,"b":2,"skipped":"\xff"}', AB, "not_json"),
        (b"null", AB, "no_numbers"),
        (b"[]", array_layout(2), "no_numbers"),
        (b'{"a":"x","b":true}', AB, "no_numbers"),
        (b"[1,2,3]", array_layout(2), "wrong_length"),
        (b'{"c":1}', AB, "wrong_fields"),
        (b'{"a":null,"b":null}', AB, "no_numbers"),
        (b"[1,2]", AB, "wrong_fields"),
        (b'{"a":1,"b":"two"}', AB, "wrong_fields"),
        (b'{"a":1,"b":1e300}', AB, "wrong_fields"),
        (b'{"a":1,"b":1e999}', AB, "wrong_fields"),
        pytest.param(b'{"z":' + b"[" * 100_000, AB, "too_large", id="deep"),
        pytest.param(b"[" + b"1," * MAX_FEATURES + b"1]", array_layout(2), "too_large", id="wide"),
    ],
)
def test_each_kind_of_bad_record_has_its_reason(value, layout, reason):
    assert decoded([value], layout) == ([], {0: reason})


def test_the_layout_is_the_numeric_fields_or_the_named_ones():
    value = b'{"device":"p1","b":1,"on":true,"a":2.0}'
    assert layout_of(value, None) == Layout(("b", "a"))
    assert layout_of(value, ("a",)) == Layout(("a",))
    assert "none of ['c']" in layout_of(value, ("c",)).detail


def test_null_and_absent_fields_are_missing_values():
    values = [b'{"a":null,"b":1}', b'{"a":2}', b"junk", b'{"b":3}']
    assert decoded(values, AB) == ([[None, 1], [2, None], [None, 3]], {2: "not_json"})
    assert decoded([b"[null,1]"], array_layout(2)) == ([[None, 1]], {})


def test_the_usual_fields_are_taken_in_any_order_and_strays_are_not():
    layouts = (
        [Layout(("a",))] * 10 + [Layout(("b", "a"))] * 4 + [Layout(("stray",)), array_layout(2)]
    )
    assert candidates(layouts)[:2] == [Layout(("b", "a")), Layout(("a",))]
    assert candidates([AB, array_layout(3), array_layout(2), array_layout(2)]) == [array_layout(2)]


JSONISH = st.text('{}[]",:ab-.e019 ntrul\\', max_size=20).map(str.encode)


@given(st.lists(st.binary(max_size=20) | JSONISH, max_size=8))
def test_no_bytes_crash_the_decoder_or_disturb_their_neighbours(junk):
    good = b'{"a":1,"b":2}'
    rows, rejections = decoded([value for bad in junk for value in (bad, good)], AB)
    assert len(rows) + len(rejections) == 2 * len(junk)
    assert all(position % 2 == 0 for position in rejections)
    assert rows.count([1, 2]) >= len(junk)
    for value in junk:
        if isinstance(layout := layout_of(value, None), Layout):
            assert decoded([value], layout)[1] == {}
