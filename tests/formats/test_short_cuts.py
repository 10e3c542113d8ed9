"""Each quick way gives what the careful one does."""

import struct
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processor.features.layout import Layout, Number, array_layout
from processor.features.wishes import Wishes
from processor.formats import connect, label_text
from processor.formats.json_scan import Scanner
from processor.formats.output import Labelled
from processor.formats.records import ALONE
from processor.model.model import Assignments
from processor.strings import Strings, cut
from tests.support.data import Stream
from tests.support.decoding import assert_read_alike, damaged
from tests.support.shapes import dumps

DECIMAL = {"field": "b", "name": connect.DECIMAL, "parameters": {"scale": "2"}}


def fields(body, *names):
    return Layout(tuple(Number((*body, name)) for name in names))


SEEDS = [
    ("csv", array_layout(3), b"10.5, -3e-2,7"),
    ("csv", fields((), 1, 3), b'"a;b";2,5; hall 2 ;"7";\r\n'),
    ("csv", array_layout(2), b"1,2\n3,4\n5,6"),
    ("influx", fields(["fields"], "a", "b.c", "i"), b"pump,at=hall a=10.5,b.c=-3e-2,i=7i 170000"),
    ("influx", fields(["fields"], "a b"), rb'p\,q,t=\=,u=v a\ b=1u,s="x\"\\, y",t=true,f=false'),
    ("influx", fields(["fields"], "a"), b"p a=1 7\np a=2 8\n"),
    ("float32", array_layout(3), struct.pack("<3f", 10.5, -0.03, 7)),
    ("json", fields((), "a", "b"), rb'{"a":10.5,"s":"\u00b0\"\n\/","b":"2,5","__deleted":"no"}'),
    ("json", fields((), "a"), b'{"a":1}\n{"a":2.5}\r\n{"a":3}'),
    ("connect", fields(["payload"], "a"), b'{"schema":{"type":"struct"},"payload":{"a":10.5}}'),
    (
        "connect",
        fields(["payload"], "b"),
        dumps({"schema": {"fields": [DECIMAL]}, "payload": {"b": "CFk="}}),
    ),
    ("cloudevents", fields(["data"], "a"), b'{"id":"7","data_base64":"eyJhIjoxMC41fQ=="}'),
]


@pytest.mark.parametrize(("name", "layout", "seed"), SEEDS)
def test_a_transcribed_message_reads_as_a_parsed_one(name, layout, seed):
    values = list(damaged(seed, 6000, b'019.,-+eEi =#"\\\r\n\t\0;tud[{\xff'))
    values = [value for value in values if name != "float32" or len(value) == len(seed)]
    assert_read_alike(values, layout, Wishes(format=name))


def test_a_retraced_text_reads_as_one_scanned_alone():
    seed = b'{"a": 10.5,"long key here":"-3e-2","l":[null,0],"z":true}'
    texts = list(damaged(seed, 3000, b'{}[]",: -.e019an'))
    paths = [("a",), ("long key here",), ("l", 1)]
    scanner = Scanner(paths, arrays=[("l",)])

    def readings(cells):
        numbers, tokens = np.nan_to_num(cells.numbers, nan=-1).tolist(), map(cells.tokens, paths)
        extras = np.where(cells.is_read, cells.extras, 0)
        return list(zip(cells.is_read, numbers, extras, *tokens, strict=True))

    alone = [readings(scanner.scan([text], is_checked=False))[0] for text in texts]
    assert readings(scanner.scan(texts, is_checked=False)) == alone


@given(
    st.floats(0, 1e250),
    st.integers(0, 2**63 - 1),
    st.integers(ALONE, 50_000),
    st.sampled_from([None, 'a "%b" é']),
)
def test_written_labels_say_what_the_model_said(cost, offset, index, name):
    generation = replace(Stream(np.eye(2), k=2).model.current, names={1: name} if name else {})
    learned = Assignments(generation, np.array([1, 0]), np.array([cost, 0.25]))
    offsets, indexes = np.array([offset, 7]), np.array([index, ALONE])

    first, second = label_text.write(learned, 12, offsets, indexes, Strings([b"[1]", b"{}"]))

    label = msgspec.json.decode(first, type=Labelled)
    assert label.distance == pytest.approx(cost**0.5, rel=1e-11, abs=0)
    given_index = msgspec.UNSET if index == ALONE else index
    assert label == Labelled(
        1, label.distance, False, 1, 12, offset, given_index, name or msgspec.UNSET, [1]
    )
    assert second == (
        b'{"cluster":0,"distance":0.5,"outlier":false,"generation":1,"partition":12,"offset":7,'
        b'"input":{}}'
    )


@pytest.mark.parametrize("count", [0, 15, 16, 70_000])
def test_strings_come_back_from_a_kernel_as_they_went(count):
    strings = [b"\xc4\0" * (n % 200) or None for n in range(count)] + [b"x" * 70_000] * bool(count)
    assert cut(*Strings(strings).packed) == [each or b"" for each in strings]
