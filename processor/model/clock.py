"""Forgetting. The model's age counts half-lives, and rises in small ticks.

Every so many records the clock takes one look at a timestamp. It believes the median of its last
few looks, so a stray one does nothing, and it ticks at most once a look, so a jump in time cannot
wipe the model out.
"""

import math
import statistics
from collections.abc import Callable
from typing import NamedTuple

from processor.model.recipe import Span

TICKS_IN_HALF_LIFE = 8
MIN_HALF_LIFE_RECORDS_PER_CLUSTER = 100
LOOKS_KEPT = 5
# After a longer gap in event time, the rest of it is not made up for.
MAX_HALF_LIVES_BEHIND = 4


class Clock(NamedTuple):
    """Of two replicas' clocks, the greater is the later."""

    age: float = 0.0
    looked_at: int = 0  # the model's count of records at the last look
    ticked_at_s: float = -math.inf  # event time
    looks_s: tuple[float, ...] = ()

    def run(
        self, half_life: Span, k: int, records: range, time_s: Callable[[int], float]
    ) -> tuple["Clock", int]:
        """Pass the records with these numbers, but stop after a tick. Returns how many passed.

        `time_s` gives the event time of the record at a position in `records`, or NaN.
        """
        shortest = half_life.records or MIN_HALF_LIFE_RECORDS_PER_CLUSTER * k
        stride = max(1, round(shortest / TICKS_IN_HALF_LIFE))
        if not (half_life.records or half_life.seconds):
            return self._replace(looked_at=records.stop), len(records)
        clock = self
        while clock.looked_at + stride <= records.stop:
            # Other replicas' records can make a look overdue.
            position = max(0, clock.looked_at + stride - 1 - records.start)
            clock = clock._replace(looked_at=clock.looked_at + stride)
            if half_life.records:
                clock = clock._replace(age=clock.age + stride / half_life.records)
            else:
                clock = clock._look(time_s(position), half_life.seconds)
            if clock.age > self.age:
                return clock, position + 1
        return clock, len(records)

    def _look(self, time_s: float, half_life_s: float) -> "Clock":
        if math.isnan(time_s):
            return self
        clock = self._replace(looks_s=(*self.looks_s, time_s)[-LOOKS_KEPT:])
        now_s, due_s = (
            statistics.median(clock.looks_s),
            self.ticked_at_s + half_life_s / TICKS_IN_HALF_LIFE,
        )
        if len(clock.looks_s) < LOOKS_KEPT:
            return clock._replace(ticked_at_s=now_s)
        if now_s < due_s:
            return clock
        ticked_at_s = max(due_s, now_s - MAX_HALF_LIVES_BEHIND * half_life_s)
        return clock._replace(age=self.age + 1 / TICKS_IN_HALF_LIFE, ticked_at_s=ticked_at_s)
