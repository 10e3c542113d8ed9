"""Each device's cost in each feature, in a table of fixed size.

A device is known by a hash of its name, and may sit in any of a few slots. A stranger wears down
the least regular of their holders before it gets a slot, so a flood of new keys displaces nobody
who reports often.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from processor.arrays import Bytes, Floats, Ints, Singles
from processor.compiled import inlined, kernel
from processor.drift.channels import MAX_COST
from processor.drift.draft import GOLDEN, Round
from processor.strings import Strings

MAX_DEVICES, MAX_CELLS = 16_384, 2**18  # over all partitions, but each gets at least an eighth
WAYS = 8
MEMORY = 32  # of a device's own records
# Its noise may persist in a way that the mixed stream does not show, so the limit is high.
LOWEST_LIMIT, LIMIT_OVER_STREAMS, LIMIT_OVER_OWN = 12.0, 5.0, 3.0
CALM = 0.2  # of the limit
MAX_STANDING = 64
SILENT_GAPS, SILENT_RECORDS = 20, 5000
TAG, STANDING, IS_RAISED, SEEN_AT, LONGEST_GAP = range(5)
LEVEL, USUAL = range(2)
NOTHING, CLEARED = -1, -2


@dataclass
class Devices:
    round: Round
    slots: Ints  # (n, 5)
    costs: Singles  # (2, n, d) each one's level, and that when the baseline was complete

    @classmethod
    def empty(cls, round_: Round, width: int, partitions: int) -> "Devices":
        count = max(8, min(MAX_DEVICES, MAX_CELLS // width) // min(partitions, 8) // WAYS) * WAYS
        return cls.of_size(round_, count, width)

    @classmethod
    def of_size(cls, round_: Round, size: int, width: int) -> "Devices":
        return cls(round_, np.zeros((size, 5), np.int64), np.zeros((2, size, width), np.float32))

    def occupied(self) -> "Occupied":
        at = np.flatnonzero(self.slots[:, TAG])
        return Occupied(self.round, len(self.slots), at, self.slots[at], self.costs[:, at])

    def settle(self) -> None:
        """A device that was always unlike the others has not drifted."""
        self.costs[USUAL] = self.costs[LEVEL]

    def still_raised(self, names: set[bytes], seen: int) -> set[bytes]:
        """Less those that have gone silent, as a machine that was replaced does."""
        raised = np.flatnonzero(self.slots[:, IS_RAISED])
        patience = SILENT_RECORDS + SILENT_GAPS * self.slots[raised, LONGEST_GAP]
        self.slots[raised, IS_RAISED] = seen - self.slots[raised, SEEN_AT] < patience
        tags = set(self.slots[raised, TAG][self.slots[raised, IS_RAISED] > 0].tolist())
        return {name for name, tag in zip(names, tags_of(names), strict=True) if tag in tags}

    def run(
        self,
        tags: Ints,
        costs: Floats,
        seen: int,
        discounts: Floats,
        limits: Floats,
        is_armed: bool,
    ) -> tuple[int, int]:
        """Take records until a device is raised or cleared. Returns how many, and for the last:
        the feature that raised it, or CLEARED, or NOTHING."""
        return _run(tags, costs, seen, discounts, limits, is_armed, self.slots, self.costs)


@dataclass(frozen=True)
class Occupied:
    """The table without its empty slots, for storing."""

    round: Round
    size: int
    at: Ints
    slots: Ints
    costs: Singles

    def table(self) -> Devices:
        whole = Devices.of_size(self.round, self.size, self.costs.shape[2])
        whole.slots[self.at], whole.costs[:, self.at] = self.slots, self.costs
        return whole


def tags_of(names: Iterable[bytes | None]) -> Ints:
    """0 for a record that has none."""
    tags: Ints = _hash_each(*Strings.of(names).packed)
    return tags


@kernel
def _hash_each(text: Bytes, starts: Ints, ends: Ints) -> Ints:
    tags = np.zeros(len(starts), np.int64)
    for i in range(len(starts)):
        mixed = np.uint64(0)
        for at in range(starts[i], ends[i]):
            mixed = (mixed ^ np.uint64(256 + text[np.uint64(at)])) * np.uint64(GOLDEN)
        tags[i] = mixed >> np.uint64(24)
    return tags


@inlined
def _run(
    tags: Ints,
    costs: Floats,
    seen: int,
    discounts: Floats,
    limits: Floats,
    is_armed: bool,
    slots: Ints,
    table: Singles,
) -> tuple[int, int]:
    for i in range(len(tags)):
        slot = _slot_of(tags[i], slots, table) if tags[i] else -1
        if slot < 0:
            continue
        gap = seen + i - slots[slot, SEEN_AT] if slots[slot, SEEN_AT] else 0
        slots[slot, SEEN_AT], slots[slot, LONGEST_GAP] = (
            seen + i,
            max(gap, slots[slot, LONGEST_GAP]),
        )
        levels, usual, is_raised = table[LEVEL, slot], table[USUAL, slot], slots[slot, IS_RAISED]
        share, over = CALM if is_raised else 1.0, 0
        for f in range(len(levels)):
            step = (min(costs[i, f], MAX_COST) * discounts[f] + 1e-9 - levels[f]) / MEMORY
            levels[f] += step if costs[i, f] == costs[i, f] else 0.0
        for f in range(len(levels)):
            over += levels[f] > share * max(limits[f], LIMIT_OVER_OWN * usual[f])
        if is_armed and (not over if is_raised else over > 0):
            slots[slot, IS_RAISED] = not is_raised
            return i + 1, CLEARED if is_raised else _worst(levels, usual, limits)
    return len(tags), NOTHING


@inlined
def _worst(levels: Singles, usual: Singles, limits: Floats) -> int:
    worst, highest = 0, 0.0
    for f in range(len(levels)):
        ratio = levels[f] / max(limits[f], LIMIT_OVER_OWN * usual[f])
        if ratio > highest:
            worst, highest = f, ratio
    return worst


@inlined
def _slot_of(tag: int, slots: Ints, table: Singles) -> int:
    first = (tag * 40_503 >> 8) % (len(slots) // WAYS) * WAYS
    weakest = first
    for slot in range(first, first + WAYS):
        if slots[slot, TAG] == tag:
            slots[slot, STANDING] = min(slots[slot, STANDING] + 2, MAX_STANDING)
            return slot
        if slots[slot, STANDING] < slots[weakest, STANDING]:
            weakest = slot
    if slots[weakest, STANDING] > 1:
        slots[weakest, STANDING] -= 1
        return -1
    slots[weakest, :] = 0
    slots[weakest, TAG], slots[weakest, STANDING] = tag, 1
    for f in range(table.shape[2]):
        table[LEVEL, weakest, f], table[USUAL, weakest, f] = 1.0, 0.0
    return weakest
