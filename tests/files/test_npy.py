import io

import numpy as np
import pytest

from processor.errors import UserError

GRID = np.arange(6).reshape(3, 2)
FIELDS = [("at", "M8[s]"), ("温度", "f4"), ("site", "S5"), ("xy", "i2", 2), ("in", [("on", "?")])]


def saved(array):
    np.save(out := io.BytesIO(), array)
    return out.getvalue()


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.array([1.5, 2]), [[1.5], [2]]),
        (np.asfortranarray(GRID), GRID.tolist()),
        (GRID.astype(">f8"), GRID.tolist()),
        (GRID.astype(np.longdouble), GRID.tolist()),
        (np.asfortranarray(np.arange(8).reshape(2, 2, 2)), [[0, 1, 2, 3], [4, 5, 6, 7]]),
        (np.array([[0.1, np.nan, np.inf]], "f4"), [[0.10000000149011612, None, None]]),
        (np.array(["NaT"], "M8[s]"), [[None]]),
    ],
)
def test_arrays(records, array, expected):
    assert records(saved(array)) == expected


def test_a_long_fortran_array(records):
    array = np.arange(60_000).reshape(3, -1).T
    assert records(saved(array)) == array.tolist()


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_a_structured_array_gives_objects(records):
    array = np.array([("2026-01-02T03:04:05", 0.5, b"north", (1, 2), (True,))], FIELDS)
    assert records(saved(array)) == [
        {
            "at": "2026-01-02T03:04:05",
            "温度": 0.5,
            "site": "north",
            "xy": [1, 2],
            "in": {"on": True},
        }
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(np.array([{"a": 1}])), "holds Python objects"),
        (saved(np.array([1j])), "complex128"),
        (saved(np.array(1.0)), "no rows"),
        (saved(np.zeros((0, 3))), "no rows"),
        (saved(np.zeros((3, 0))), "no rows"),
        (saved(GRID) * 2, "one array"),
        (saved(np.zeros(1, [("a", "u1", 9 << 20)])), "limit of 8 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(batches, content, message):
    with pytest.raises(UserError, match=message):
        batches(content)
