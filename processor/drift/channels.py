"""What is watched: a running mean, or level, for each channel, and how far it may stray.

Sensor noise persists, and so do the phases of a day, so tests that assume independent records
raise alarms without end. Here each channel's band follows from its own spread and persistence in
the baseline, and is never narrower than an effect that would be worth a look.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from processor.arrays import Floats, Ints
from processor.compiled import kernel
from processor.drift.draft import LAGS, Draft
from processor.drift.reference import Reference

Signal = Literal["cost", "missing", "stuck", "outliers", "shares", "device"]

# The records that a level remembers: few where noise passes at once, more where it persists.
SHORTEST_MEMORY, LONGEST_MEMORY, RUNS_REMEMBERED = 200, 1000, 70
OUTLIER_MEMORY = 1500  # they are rare, so it takes more to measure their rate
NORMAL_COST_VARIANCE = 2.0
MAX_COST = 36.0  # six standard deviations: wild readings count as no more
NARROWEST: dict[Signal, float] = {
    "cost": 1.0,
    "missing": 0.2,
    "stuck": 0.5,
    "outliers": 0.012,
    "shares": 0.3,
}
NARROWEST_IF_PERSISTENT = 1.75
# Of a level from passing noise, whose tail is long; and of the part that does not pass.
NOISE_DEVIATIONS, LASTING_DEVIATIONS = 10.0, 4.0
STANDARD_ERRORS = 2.5
LONGEST_TURN = 100  # the noise of more devices than this averages out
OVER_SWINGS, MIN_ROWS_IN_SWING = 1.5, 40


def spans(width: int) -> dict[Signal, slice]:
    """The first three have a channel for each feature, and the last one for each cluster."""
    return {
        "cost": slice(0, width),
        "missing": slice(width, 2 * width),
        "stuck": slice(2 * width, 3 * width),
        "outliers": slice(3 * width, 3 * width + 1),
        "shares": slice(3 * width + 1, None),
    }


def name_of(channel: int, width: int) -> tuple[Signal, int]:
    """Its signal, and its feature or cluster."""
    signal, span = [(s, span) for s, span in spans(width).items() if span.start <= channel][-1]
    return signal, channel - span.start


@dataclass(frozen=True)
class Bands:
    """By channel."""

    usual: Floats
    widths: Floats
    memories: Floats


def calibrate(draft: Draft, reference: Reference) -> Bands:
    labels, costs = reference.measure(draft.rows)
    width, at = costs.shape[1], spans(costs.shape[1])
    values = np.column_stack(
        [
            np.nan_to_num(np.minimum(costs, MAX_COST), nan=1.0),
            np.isnan(costs),
            draft.repeats,
            np.nansum(costs, axis=1) > reference.far,
            labels[:, None] == np.arange(len(reference.centroids)),
        ]
    )
    usual, variances = values.mean(axis=0), values.var(axis=0)
    # A baseline that happened to be quiet must not make for a narrow band.
    variances[:width] = variances[:width].clip(NORMAL_COST_VARIANCE)

    # How many consecutive records are worth one independent record.
    standardised = _standardised(values)
    runs = LAGS[0] * _runs(*_correlations(standardised, draft.numbers, LAGS[0]))
    # Signed scores show the same persistence as their squares, with less noise. Devices that
    # report in turn show theirs only a whole turn apart.
    scores = _standardised(np.nan_to_num(reference.scores(draft.rows, labels)).clip(-6, 6))
    for lag in range(1, LONGEST_TURN + 1) if draft.is_complete else LAGS[:1]:
        correlations, pairs = _correlations(scores, draft.numbers, lag)
        steps = lag if lag == LAGS[0] else 1
        runs[:width] = np.maximum(runs[:width], steps * _runs(correlations**2, pairs))
    # Spare clusters can slice a feature's noise, and so hide that it persists like the others'.
    runs[:width] = runs[:width].clip(np.quantile(runs[:width], 0.25))
    runs = runs.clip(1, 2 * LONGEST_MEMORY)
    memories = (RUNS_REMEMBERED * runs).clip(SHORTEST_MEMORY, LONGEST_MEMORY)
    memories[at["outliers"]] = OUTLIER_MEMORY
    independent = np.minimum(len(values), draft.seen / runs).clip(1)
    noise = np.sqrt(variances * (runs / (2 * memories) + 1 / independent))

    long, pairs = _correlations(standardised, draft.numbers, LAGS[1])
    lasting = (long - STANDARD_ERRORS / np.sqrt(np.minimum(max(pairs, 1), independent))).clip(0)

    widths = NOISE_DEVIATIONS * noise
    for signal, span in at.items():
        widths[span] = widths[span].clip(NARROWEST[signal])
    # How long noise persists is a rough figure, and one slow feature moves the others' costs too.
    memory_range = SHORTEST_MEMORY, LONGEST_MEMORY
    narrowest = np.interp(memories[:width].max(), memory_range, (0, NARROWEST_IF_PERSISTENT))
    widths[:width] = widths[:width].clip(narrowest)
    widths += LASTING_DEVIATIONS * np.sqrt(variances * lasting)
    swings = _largest_swings(values[draft.is_scattered] - usual, memories, draft.seen)
    widths = np.maximum(widths, OVER_SWINGS * swings)
    # A cluster that this partition has not shown may be as usual as those that it has.
    widths[at["cost"]] += (1 - usual[at["cost"]]).clip(0)
    widths[at["shares"]] = widths[at["shares"]].max()
    return Bands(usual, widths, memories)


def _runs(correlations: Floats, pairs: int) -> Floats:
    """The sum of correlations, both ways, that fall by this factor at each step; 0 if chance."""
    is_real = correlations > STANDARD_ERRORS / np.sqrt(max(pairs, 1))
    return np.where(is_real, -2 / np.log(correlations.clip(1e-9, 0.999)), 0)


def _largest_swings(gaps: Floats, memories: Floats, seen: int) -> Floats:
    """How far each level strayed in the baseline, as at one hour of the day."""
    sums = np.vstack([np.zeros(gaps.shape[1]), gaps.cumsum(axis=0)])

    def largest(records: int) -> Floats:
        rows = min(len(gaps), max(MIN_ROWS_IN_SWING, records * len(gaps) // seen))
        swings: Floats = np.abs(sums[rows:] - sums[:-rows]).max(axis=0) / rows
        return swings

    return np.where(
        memories < 2 * SHORTEST_MEMORY, largest(SHORTEST_MEMORY), largest(LONGEST_MEMORY)
    )


def _standardised(values: Floats) -> Floats:
    centred: Floats = values - values.mean(axis=0)
    centred /= np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(values)).clip(1e-6)
    return centred


@kernel
def _correlations(standardised: Floats, numbers: Ints, lag: int) -> tuple[Floats, int]:
    """Of each column with itself `lag` records later, and how many pairs showed it."""
    products, pairs, later = np.zeros(standardised.shape[1]), 0, 0
    for earlier in range(len(numbers)):
        while later < len(numbers) - 1 and numbers[later] < numbers[earlier] + lag:
            later += 1
        if numbers[later] == numbers[earlier] + lag:
            pairs += 1
            for column in range(len(products)):
                products[column] += standardised[earlier, column] * standardised[later, column]
    return products / max(pairs, 1), pairs
