"""Each of the checker's findings, on evidence made by hand."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.chaos.checker import judge
from tests.chaos.evidence import Evidence, Partition

FIRST, SECOND, LAST = [0, 10, 0, 1], [1, 11, 1, 1], [4, 14, 2, 2]
SOUND = Partition(
    inputs=np.array([[0, 10], [1, 11], [2, 12], [4, 14]]),  # 3 is a tombstone
    outputs=np.array([FIRST, SECOND, LAST]),
    dead_letters=np.array([[2, 12]]),
    end=5,
    stored_offset=5,
    stored_counts=[1, 1, 1],
)
HISTORY = [("born", [0, 1], 1), ("retired", [1], 2), ("born", [2], 2), ("returned", [1], 3)]


def verdict(history=HISTORY, **changes):
    events = [dict(zip(("event", "clusters", "generation"), e, strict=True)) for e in history]
    changes = {name: np.array(value) for name, value in changes.items()}
    return judge(Evidence({0: replace(SOUND, **changes)}, events))


def test_a_sound_run_passes():
    assert verdict() == {}


@pytest.mark.parametrize(
    ("finding", "changes"),
    [
        ("records lost", {"outputs": [FIRST, LAST], "stored_counts": [1, 0, 1]}),
        ("records duplicated", {"dead_letters": [[1, 11], [2, 12]]}),
        ("records invented", {"dead_letters": [[2, 12], [3, 13]]}),
        ("records altered", {"outputs": [FIRST, [1, 99, 1, 1], LAST]}),
        ("records out of order", {"outputs": [SECOND, FIRST, LAST]}),
        ("generations out of order", {"outputs": [[0, 10, 0, 2], SECOND, LAST]}),
        ("generations out of order", {"history": [*HISTORY, ("born", [3], 2)]}),
        ("counts unlike the labels", {"stored_counts": [1, 2, 1]}),
        ("counts unlike the labels", {"stored_counts": [1, 1]}),
        ("stored offsets not at the end", {"stored_offset": 4}),
        ("ids reused", {"history": [*HISTORY[:3], ("born", [1], 3)]}),
        ("events that cannot be", {"history": [*HISTORY, ("returned", [0], 4)]}),
        ("events that cannot be", {"history": [*HISTORY, ("retired", [7], 4)]}),
        ("labels of no live cluster", {"outputs": [FIRST, [1, 11, 1, 2], LAST]}),
    ],
)
def test_it_finds(finding, changes):
    assert verdict(**changes) == {finding: 1}


def test_it_shares_no_code_with_the_product():
    program = "import sys, tests.chaos.checker, tests.chaos.evidence; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "tests.chaos.checker" in loaded
    assert "processor" not in loaded
