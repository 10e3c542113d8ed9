"""Each quick way gives what the careful one does."""

import json
import random
import struct
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processor.features.layout import Layout, Number, array_layout
from processor.formats import catalogue, label_text
from processor.formats.decoder import Decoder
from processor.formats.json_scan import Scanner
from processor.formats.output import Labelled
from processor.formats.records import ALONE, Batch
from processor.model.model import Assignments
from processor.model.recipe import Recipe
from processor.strings import Strings, cut
from tests.support.data import Stream

FIELDS = Layout(tuple(Number(("fields", name)) for name in ("a", "b.c", "i")))
SEEDS = {
    "csv": (array_layout(3), b"10.5, -3e-2,7"),
    "influx": (FIELDS, b"pump,at=hall a=10.5,b.c=-3e-2,i=7i 1700000000"),
    "float32": (array_layout(3), struct.pack("<3f", 10.5, -0.03, 7)),
}


def damaged(text, count, alphabet):
    draws = random.Random(0)
    for _ in range(count):
        copy = text
        for _ in range(draws.randint(0, 2)):
            at, piece = (
                draws.randrange(len(copy) + 1),
                bytes(draws.sample(alphabet, draws.randint(0, 1))),
            )
            copy = copy[:at] + piece + copy[at + draws.randint(0, 1) :]
        yield copy


@pytest.mark.parametrize("name", SEEDS)
def test_a_transcribed_message_reads_as_a_parsed_one(name, monkeypatch):
    layout, seed = SEEDS[name]
    values = list(damaged(seed, 20_000, b'019.,-+eEi =#"\\\n;tu\xff'))
    values = [value for value in values if name != "float32" or len(value) == len(seed)]
    format_, outcomes = catalogue.FORMATS[name], []
    assert sum(map(bool, format_.transcribe(values))) > len(values) / 3
    for each in (format_, replace(format_, transcribe=lambda _: [])):
        monkeypatch.setitem(catalogue.FORMATS, name, each)
        batch = Batch(0, range(len(values)), values)
        records, _, rejected = Decoder(Recipe(format=name)).decode(batch, layout)
        rows, inputs = np.nan_to_num(records.rows, nan=-1).tolist(), map(json.loads, records.inputs)
        outcomes.append(
            {
                **{at: why for at, _, _, why in rejected},
                **dict(
                    zip(records.positions.tolist(), zip(rows, inputs, strict=True), strict=True)
                ),
            }
        )
    quick, careful = outcomes
    assert [
        (values[at], quick[at], careful[at]) for at in careful if quick[at] != careful[at]
    ] == []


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
