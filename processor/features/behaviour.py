"""Counters and ids, told by how their values behave."""

from collections.abc import Iterable

import numpy as np

from processor.arrays import Floats, Ints

# Rises needed to call it a counter: with a name that agrees, or else by how it rises.
MIN_RISES_IF_NAMED, MIN_RISES_BY_ONE, MIN_EVEN_RISES, MIN_RISES = 3, 5, 20, 50
MAX_FALLS = 0.02  # as a share of rises: resets and late records


def is_counter(numbers: Floats, groupings: Iterable[Ints], is_named: bool) -> bool:
    """Whether it only counts up, within the groups (partitions, devices) of any one grouping."""
    is_known = ~np.isnan(numbers)
    known = numbers[is_known]
    for groups in groupings:
        order = groups[is_known].argsort(kind="stable")
        steps = np.diff(known[order])[np.diff(groups[is_known][order]) == 0]
        if _counts_up(steps, is_named):
            return True
    return _follows_row_numbers(known)


def is_random_id(whole: Floats) -> bool:
    """Huge whole numbers that never repeat, spread evenly over all that their type allows."""
    if len(whole) < MIN_RISES or len(np.unique(whole)) < 0.99 * len(whole) or np.ptp(whole) < 1e9:
        return False
    even = np.linspace(whole.min(), whole.max(), len(whole))
    return bool(np.abs(np.sort(whole) - even).max() < 2 * np.ptp(whole) / np.sqrt(len(whole)))


def creeps(numbers: Floats) -> bool:
    """As a clock does: up with the records, yet by little of its size."""
    if len(numbers) < MIN_EVEN_RISES or not 0 < np.ptp(numbers) < 0.01 * numbers.min():
        return False
    return bool(np.corrcoef(numbers, np.arange(len(numbers)))[0, 1] > 0.9)


def _counts_up(steps: Floats, is_named: bool) -> bool:
    if len(steps) < MIN_RISES_IF_NAMED:
        return False
    usual = np.median(steps)
    if usual and (np.abs(steps - usual) <= 1e-3 * abs(usual)).mean() >= 0.9:  # it may wrap around
        return is_named or len(steps) >= (MIN_RISES_BY_ONE if usual == 1 else MIN_EVEN_RISES)
    rises = np.sort(steps[steps > 0])
    if (steps < 0).sum() > MAX_FALLS * len(rises):
        return False
    if is_named or len(rises) < MIN_RISES:
        return is_named and len(rises) >= MIN_RISES_IF_NAMED
    # A table that is sorted by a measurement rises too, but mostly in a few jumps.
    return bool(rises[-1 - len(rises) // 100 :].sum() < 0.2 * rises.sum())


def _follows_row_numbers(numbers: Floats) -> bool:
    """As a sequence number or a time does, even when records arrive a little out of order."""
    if len(numbers) < MIN_RISES or (numbers % 1).any() or 2 * len(set(numbers)) < len(numbers):
        return False
    return bool(np.corrcoef(numbers, np.arange(len(numbers)))[0, 1] > 0.999)
