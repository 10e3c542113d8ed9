"""When to review the sample: often while the stream changes, rarely while it is steady.

Everything is in proportion to the records that the model remembers, never to the wall clock.
"""

import numpy as np

from processor.arrays import Floats
from processor.model import outliers
from processor.model.generation import Review
from processor.model.solution import Solution

# As shares of the remembered records:
SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.08, 0.5
SHORTEST_PAUSE = 0.005
STRAIN_LIMIT = 0.01

# In records, whatever those shares come to:
MIN_INTERVAL = 400  # a review costs as much as thousands of updates
MIN_STRAIN_LIMIT = 30  # above chance
MATURE_RECORDS = 4000  # before that those two are lower, as reviews are cheap
MAX_USUAL_PAUSE, MAX_PAUSE = 1000, 200_000
MIN_RECORDS_TO_STRAIN = 8  # for each cluster; with fewer, any new record looks costly
MIN_PAUSE_AFTER_OPERATOR = 10_000

STEADY_SHARE_CHANGE, MAX_CHANCE_CHANGE = 0.1, 0.2


def plan(
    solution: Solution, number: int, records: int, pause: int = 0, interval: int = 0
) -> Review:
    """The next review comes after `pause` records at the earliest and `interval` at the latest."""
    remembered = float(solution.points.weights.sum())
    maturity = min(1, max(records, remembered) / MATURE_RECORDS)
    interval = max(interval, int(maturity * MIN_INTERVAL), int(SHORTEST_INTERVAL * remembered))
    interval = max(1, min(interval, int(LONGEST_INTERVAL * remembered)))
    pause = max(pause, 1, min(int(SHORTEST_PAUSE * remembered), MAX_USUAL_PAUSE))
    if remembered < MIN_RECORDS_TO_STRAIN * len(solution.centres):
        pause = interval
    return Review(
        number=number,
        typical_cost=outliers.typical_cost(solution),
        spreads=solution.spreads(),
        fences=outliers.fences(solution),
        strain_limit=max(STRAIN_LIMIT * remembered, maturity * MIN_STRAIN_LIMIT),
        records=records,
        earliest=records + min(pause, interval, MAX_PAUSE),
        latest=records + interval,
    )


def plan_after_no_change(
    solution: Solution, last: Review, records: int, is_steady: bool, has_wild: bool
) -> Review:
    was_strained = records < last.latest
    # Wild readings raise false alarms, and more may follow. Other strain may be a regime's start.
    pause = 2 * (last.earliest - last.records) if has_wild and was_strained else 0
    interval = (
        3 * (last.latest - last.records) if is_steady and (has_wild or not was_strained) else 0
    )
    return plan(solution, last.number + 1, records, pause, interval)


def after_operator(remembered: float) -> int:
    """The records until a review may undo an import or a rollback."""
    return max(MIN_PAUSE_AFTER_OPERATOR, int(SHORTEST_INTERVAL * remembered))


def is_steady(remembered: Floats, recent: Floats) -> bool:
    """Whether records still fall into the clusters in the same shares. Both are weights (k,)."""
    if not recent.any():
        return False
    change = np.abs(recent / recent.sum() - remembered / remembered.sum()).sum() / 2
    by_chance = np.sqrt(len(recent) / (2 * np.pi * recent.sum()))
    return bool(change < STEADY_SHARE_CHANGE + min(by_chance, MAX_CHANCE_CHANGE))
