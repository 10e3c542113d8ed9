"""One partition's part of the baseline: rows from all through the period, in bounded room.

When it is full it keeps half as many rows, then a quarter. They are scattered, so no rhythm of the
stream is favoured. Some have the rows LAGS later beside them, and some come in runs: these show how
long the stream's noise persists, at any rate of records.
"""

import math
import statistics
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from processor.arrays import Bools, Floats, Ints
from processor.model.recipe import Span

LAGS, RUN = (16, 128), 48
GOLDEN = 0x9E3779B97F4A7C15
# Over all partitions, but each gets at least an eighth.
MAX_ROWS, MAX_BYTES = 12_288, 16 * 2**20
RECORDS_WITHOUT_TIME = 5000
MIN_RECORDS, MIN_OWN_RECORDS = 400, 200  # with fewer, spreads are guesses
LOOKS_KEPT = 5


class Round(NamedTuple):
    """A baseline lasts until the features change or an operator renews it."""

    lineage: int
    pin: int


@dataclass
class Draft:
    round: Round
    rows: Floats  # (n, d)
    repeats: Bools  # (n, d) whether the record before had the same value
    numbers: Ints  # (n,) each row's place among the partition's records in this round
    stride: int = 1
    seen: int = 0
    progress: float = 0.0  # 1 when complete
    start_s: float = math.nan  # event time
    looks_s: list[float] = field(default_factory=list)

    @classmethod
    def empty(cls, round_: Round, width: int) -> "Draft":
        return cls(round_, np.zeros((0, width)), np.zeros((0, width), bool), np.zeros(0, np.int64))

    @property
    def is_complete(self) -> bool:
        return self.progress >= 1

    def add(self, rows: Floats, repeats: Bools, first: int, partitions: int) -> None:
        self.seen = first + len(rows)
        kept = self._is_kept(numbers := np.arange(first, self.seen))
        if not kept.any():
            return
        self.rows = np.vstack([self.rows, rows[kept]])
        self.repeats = np.vstack([self.repeats, repeats[kept]])
        self.numbers = np.concatenate([self.numbers, numbers[kept]])
        room = min(MAX_ROWS, MAX_BYTES // self.rows[0].nbytes) // min(partitions, 8)
        while len(self.rows) > max(room, MIN_OWN_RECORDS):
            self.stride *= 2
            kept = self._is_kept(self.numbers)
            self.rows, self.repeats, self.numbers = (
                self.rows[kept],
                self.repeats[kept],
                self.numbers[kept],
            )

    def look(self, span: Span, time_s: float, seen_by_all: int, partitions: int) -> None:
        """Update `progress`. The median of a few times is believed, so a stray one does nothing."""
        if span.seconds and not math.isnan(time_s):
            self.looks_s = [*self.looks_s, time_s][-LOOKS_KEPT:]
            if math.isnan(self.start_s) and len(self.looks_s) == LOOKS_KEPT:
                self.start_s = sorted(self.looks_s)[1]
        if span.seconds and self.looks_s:
            elapsed_s = np.nan_to_num(statistics.median(self.looks_s) - self.start_s)
            shares = [
                elapsed_s / span.seconds,
                seen_by_all / MIN_RECORDS,
                self.seen / MIN_OWN_RECORDS,
            ]
        else:
            # A backlog comes one partition at a time, so each must give its share.
            wanted = span.records or RECORDS_WITHOUT_TIME
            own = min(wanted, max(wanted / partitions, MIN_OWN_RECORDS))
            shares = [seen_by_all / wanted, self.seen / own]
        self.progress = float(np.clip(min(shares), 0, 1))

    @property
    def is_scattered(self) -> Bools:
        """The rows that were not kept just for being in a run."""
        return self._is_lagged(self.numbers)

    def _is_kept(self, numbers: Ints) -> Bools:
        return self._is_lagged(numbers) | self._is_drawn(numbers // RUN)

    def _is_lagged(self, numbers: Ints) -> Bools:
        is_lagged: Bools = np.any([self._is_drawn(numbers - lag) for lag in (0, *LAGS)], axis=0)
        return is_lagged

    def _is_drawn(self, numbers: Ints) -> Bools:
        """Multiples of the golden ratio are spread evenly, with no period."""
        return numbers.astype(np.uint64) * np.uint64(GOLDEN) <= (2**64 - 1) // self.stride


def records_before_look(seen: int) -> int:
    """Looks are a few records apart, and later within a percent of the records so far."""
    step = 5 if seen < 1000 else 20 << (seen // 8000).bit_length()
    return step - seen % step
