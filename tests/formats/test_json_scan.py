"""Whatever the shortcut reads, a full JSON parser reads the same."""

import json
import random

import numpy as np
import pytest

from processor.features.layout import Layout, array_layout
from processor.formats.json_scan import scan

AB = Layout(("a", "bb"))


@pytest.mark.parametrize(
    "value",
    [b'{"a":1,"bb":-2.5}', b'{"id": "p-1", "a": 1.0, "ts": 1767225600000, "bb": -25e-1}'],
)
def test_plain_records_are_read(value):
    rows, is_read = scan([value], AB)
    assert (rows.tolist(), is_read.tolist()) == ([[1, -2.5]], [True])


def test_numbers_are_rounded_exactly_as_python_rounds_them():
    draws = random.Random(0)
    texts = [repr(draws.gauss() * 10 ** draws.randint(-5, 12)) for _ in range(100_000)]
    texts += [f"{draws.randrange(10**18)}e-{draws.randint(0, 22)}" for _ in range(100_000)]
    texts += [f"{2**53 + n}{tail}" for n in range(50) for tail in ("", ".0", ".01")]

    rows, is_read = scan([f"[{text}]".encode() for text in texts], array_layout(1))

    assert is_read.mean() > 0.99
    assert rows[is_read, 0].tolist() == np.array(list(map(float, texts)))[is_read].tolist()


@pytest.mark.parametrize(
    ("layout", "seed"),
    [(AB, b'{"s":"x", "a": 10.5,"n":-3e-2,"bb":0}'), (array_layout(3), b"[10.5, -3e-2,0]")],
)
def test_damaged_records_are_declined_or_read_rightly(layout, seed):
    draws, values = random.Random(0), []
    pieces = [b"", b'"a":7,', *(bytes([byte]) for byte in b'{}[]",:\\ \n\0\xff-+.eE019ab')]
    for _ in range(100_000):
        value = seed
        for _ in range(draws.randint(1, 3)):
            at = draws.randrange(len(value) + 1)
            value = value[:at] + draws.choice(pieces) + value[at + draws.randint(0, 1) :]
        values.append(value)

    rows, is_read = scan(values, layout)

    assert 1000 < is_read.sum() < 50_000
    for position in np.flatnonzero(is_read):
        record = json.loads(values[position].decode())
        expected = record if layout.is_array else [record[name] for name in layout.names]
        assert rows[position].tolist() == expected
