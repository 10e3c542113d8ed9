"""A partition's last records. They explain a finding and fill the live page, and are not stored."""

from collections import deque
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from processor.arrays import Floats

MAX_ROWS, MIN_ROWS = 2000, 100
MAX_CELLS = 2**20  # over all partitions


class Stretch(NamedTuple):
    rows: Floats
    devices: Sequence[bytes | None]  # one for each row


class Recent:
    def __init__(self, width: int, partitions: int) -> None:
        self._room = int(np.clip(MAX_CELLS // (width * partitions), MIN_ROWS, MAX_ROWS))
        self.stretches: deque[Stretch] = deque()  # none is ever changed
        self._rows = 0

    def add(self, rows: Floats, devices: Sequence[bytes | None]) -> None:
        # A copy, as a view would keep the whole batch.
        self.stretches.append(Stretch(rows[-self._room :].copy(), devices[-self._room :]))
        self._rows += len(self.stretches[-1].rows)
        while self._rows - len(self.stretches[0].rows) >= self._room:
            self._rows -= len(self.stretches.popleft().rows)

    def last(self, count: int = MAX_ROWS) -> Stretch:
        (rows, devices), count = joined(self.stretches), min(count, self._room)
        return Stretch(rows[-count:], devices[-count:])


def joined(stretches: Sequence[Stretch]) -> Stretch:
    rows, devices = zip(*stretches, strict=True)
    return Stretch(np.vstack(rows), list(chain.from_iterable(devices)))
