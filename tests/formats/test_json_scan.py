"""Whatever the scanner reads, a full JSON parser reads the same."""

import json
import random

import msgspec
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from processor.features.values import number_of
from processor.formats.json_scan import Scanner

PATHS = [("a",), ("bb",), ("n", "a"), ("l", 1), ("l",), (0,), ("n.a",)]


def value_at(record, path):
    for step in path:
        is_there = step in (range(len(record)) if type(record) is list else ())
        if not is_there and not (type(record) is dict and step in record):
            return None
        record = record[step]
    return record


def assert_reads_as_python(texts, cells, paths):
    for path in paths:
        tokens = cells.tokens(path)
        for row in np.flatnonzero(cells.is_read):
            expected = value_at(json.loads(texts[row].decode()), path)
            assert json.loads(tokens[row] or "null") == expected
            number = cells.numbers[row, cells.slots[path]]
            assert np.isnan(number) or number == number_of(expected)


def test_plain_records_are_read_without_help():
    text = b' {"id": "p-1",\n "n": {"a": "7.5", "z": [{}]}, "bb": -25E-1, "a": null, "l": [1, 2]}\n'
    cells = Scanner(PATHS[:4], arrays=[("l",)]).scan([text], is_checked=False)
    assert np.array_equal(cells.numbers, [[np.nan, -2.5, 7.5, 2, 2]], equal_nan=True)


def test_numbers_are_rounded_exactly_as_python_rounds_them():
    draws = random.Random(0)
    texts = [repr(draws.gauss() * 10 ** draws.randint(-5, 12)) for _ in range(100_000)]
    texts += [f"{draws.randrange(10**18)}e-{draws.randint(0, 22)}" for _ in range(100_000)]
    texts += [f"{2**53 + n}{tail}" for n in range(50) for tail in ("", ".0", ".01", "0" * 9)]
    texts += ["1e" + "9" * 30, "1e-" + "9" * 30, "0." + "0" * 30 + "1e+31", "1.25e+2"]

    numbers = Scanner([(0,)]).scan([f"[{text}]".encode() for text in texts]).numbers[:, 0]

    is_read = ~np.isnan(numbers)
    assert is_read.mean() > 0.99
    assert numbers[is_read].tolist() == np.array(list(map(float, texts)))[is_read].tolist()


def test_damaged_records_are_declined_or_read_rightly():
    seeds = [b'{"ss":true, "a": 10.5,"n":{"a":"-3e-2"},"l":[null,0]}', b"[10.5, -3e-2,false]"]
    draws, texts = random.Random(0), []
    pieces = [b"", b'"z":7,', *(bytes([byte]) for byte in b'{}[]",:\\ \n\0-+.eE019abu')]
    for _ in range(100_000):
        text = draws.choice(seeds)
        for _ in range(draws.randint(1, 3)):
            at = draws.randrange(len(text) + 1)
            text = text[:at] + draws.choice(pieces) + text[at + draws.randint(0, 1) :]
        texts.append(text)

    cells = Scanner(PATHS).scan(texts, is_checked=False)

    assert 1000 < cells.is_read.sum() < 50_000
    assert_reads_as_python(texts, cells, PATHS)


KEYS = st.sampled_from(["a", "bb", "n", "l", "n.a", 'q"\\', "é\n", ""])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6
)


@given(st.lists(st.dictionaries(KEYS, VALUES) | st.lists(VALUES, max_size=3), max_size=3))
def test_everything_that_msgspec_writes_is_read(records):
    paths = [*PATHS, ('q"\\',), ("é\n", ""), ("",)]
    texts = list(map(msgspec.json.encode, records))
    cells = Scanner(paths).scan(texts)
    assert cells.is_read.all()
    assert_reads_as_python(texts, cells, paths)
