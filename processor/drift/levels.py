"""The levels of one partition, moved record by record. Compiled."""

from dataclasses import dataclass

import numpy as np

from processor.arrays import Bools, Floats, Ints
from processor.compiled import inlined, summing
from processor.drift.channels import MAX_COST, SHORTEST_MEMORY, Bands

STEP = 10  # records between updates
CALM = 0.35  # of a band's width
HOLD = 1000  # calm records before a raised channel is cleared
SETTLING = 1500  # records for a raised level to find its height
PENDING, LEVEL, LEVEL_AT_REST, PEAK = range(4)
LAST_CALM, LAST_RESTLESS, RAISED_AT = range(3)


@dataclass
class Levels:
    bands: Bands
    sums: Floats  # (4, channels) over the step so far; the level now, at the last rest, its peak
    marks: Ints  # (3, channels) the record at which it was last calm, last not, and last raised
    is_raised: Bools

    @classmethod
    def start(cls, bands: Bands, seen: int) -> "Levels":
        count = len(bands.usual)
        sums = np.stack([bands.usual * (seen % STEP), *[bands.usual] * 3])
        return cls(bands, sums, np.full((3, count), seen), np.zeros(count, bool))

    @property
    def now(self) -> Floats:
        levels: Floats = self.sums[LEVEL]
        return levels

    def take_over(self, old: "Levels", channels: slice) -> None:
        self.sums[:, channels], self.marks[:, channels] = (
            old.sums[:, channels],
            old.marks[:, channels],
        )
        self.is_raised[channels] = old.is_raised[channels]

    def raise_(self, channel: int, seen: int) -> None:
        self.is_raised[channel], self.marks[RAISED_AT, channel] = True, seen
        self.sums[[LEVEL_AT_REST, PEAK], channel] = self.now[channel]

    def is_settled(self, seen: int) -> Bools:
        is_settled: Bools = self.is_raised & (seen - self.marks[RAISED_AT] > SETTLING)
        return is_settled

    def leaps(self, seen: int) -> Ints:
        """Call it at regular rests. The raised channels that have since doubled: a second drift."""
        _, level, at_rest, peak = self.sums
        is_settled = self.is_settled(seen)
        has_leapt = is_settled & (level > 2 * peak + self.bands.widths)
        # The peak lags by a rest, or half a leap would hide the other half.
        peak[:], at_rest[:] = np.maximum(peak, np.where(is_settled, at_rest, level)), level
        return np.flatnonzero(has_leapt)

    def run(
        self, labels: Ints, costs: Floats, repeats: Bools, seen: int, far: float, is_armed: bool
    ) -> tuple[int, Ints]:
        """Take records until some channels are to be raised or cleared. Returns both."""
        bands, is_due = self.bands, np.zeros_like(self.is_raised)
        state = (bands.usual, bands.widths, bands.memories, self.sums, self.marks, self.is_raised)
        taken = _run(labels, costs, repeats, seen, far, is_armed, *state, is_due)
        return taken, is_due.nonzero()[0]


@summing
def _run(
    labels: Ints,
    costs: Floats,
    repeats: Bools,
    seen: int,
    far: float,
    is_armed: bool,
    usual: Floats,
    widths: Floats,
    memories: Floats,
    sums: Floats,
    marks: Ints,
    is_raised: Bools,
    is_due: Bools,
) -> int:
    width, pending = costs.shape[1], sums[PENDING]
    missing, stuck = pending[width:], pending[2 * width :]
    for i in range(len(costs)):
        total = 0.0
        for f in range(width):
            cost, is_missing = costs[i, f], costs[i, f] != costs[i, f]
            pending[f] += usual[f] if is_missing else min(cost, MAX_COST)
            missing[f] += is_missing
            # What is known to have moved must not hide outliers in the other features.
            total += 0.0 if is_missing | is_raised[f] else cost
        for f in range(width):
            stuck[f] += repeats[i, f]
        pending[3 * width] += total > far
        pending[3 * width + 1 + labels[i]] += 1
        if (seen + i + 1) % STEP == 0:
            any_due = _step(
                seen + i + 1, 3 * width, usual, widths, memories, sums, marks, is_raised, is_due
            )
            if any_due and is_armed:
                return i + 1
    is_due[:] = False
    return len(costs)


@inlined
def _step(
    seen: int,
    outliers: int,  # that channel; those after it are shares, which may also fall
    usual: Floats,
    widths: Floats,
    memories: Floats,
    sums: Floats,
    marks: Ints,
    is_raised: Bools,
    is_due: Bools,
) -> bool:
    any_due = False
    for c in range(len(usual)):
        # Once raised it follows quickly, so that the end is seen soon.
        rate = 1 / (SHORTEST_MEMORY if is_raised[c] and c != outliers else memories[c])
        # The tiny addend keeps a fading level out of the slow subnormal numbers.
        level = sums[LEVEL, c] + rate * (sums[PENDING, c] - STEP * sums[LEVEL, c]) + 1e-30
        sums[LEVEL, c], sums[PENDING, c] = level, 0.0
        excess = abs(level - usual[c]) if c > outliers else level - usual[c]
        marks[LAST_RESTLESS if excess > CALM * widths[c] else LAST_CALM, c] = seen
        is_due[c] = seen - marks[LAST_RESTLESS, c] >= HOLD if is_raised[c] else excess > widths[c]
        any_due |= is_due[c]
    return any_due
