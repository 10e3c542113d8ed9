"""Numbers that sensors and loggers write when they have no reading."""

import numpy as np

from processor.arrays import Floats

_NINES = [999, 999.9, 9999, 9999.9, 99_999, 999_999]
_TYPE_LIMITS = [32_767, 65_535, 2**31 - 1, 2**32 - 1, 3276.7, 6553.5, -32_768, -(2**31), -3276.8]
CONVENTIONAL = np.array([-99, -99.9, -127, -200, *_NINES, *np.negative(_NINES), *_TYPE_LIMITS])
# A rounder one, such as 999, may be one of a few settings rather than a hole in a measurement.
MIN_DISTINCT_BESIDE_POSITIVE = 10
# How far out one must be that has yet to be seen, in multiples of the field's largest size.
UNSEEN_REACH = 5
NARROWEST = (-50.0, 5000.0)


def find(numbers: Floats) -> tuple[tuple[float, float], tuple[float, ...]]:
    """The range outside which a conventional value is missing, and those already seen outside."""
    is_conventional = np.isin(numbers, CONVENTIONAL)
    rest = numbers[~is_conventional & ~np.isnan(numbers)]
    least, most = np.quantile(rest, [0.001, 0.999], method="nearest") if len(rest) else (0, 0)
    reach = UNSEEN_REACH * max(-least, most)
    low = min(NARROWEST[0], -reach) if least < 0 else NARROWEST[0]
    high = max(NARROWEST[1], reach)

    values, counts = np.unique(numbers[is_conventional], return_counts=True)
    for value in values[counts > 1]:
        if value < least - max(most - least, -least):
            low = max(low, value + 1)
        elif value > most + max(most - least, most):
            is_measured = len(np.unique(rest)) >= MIN_DISTINCT_BESIDE_POSITIVE
            high = min(high, value - 1) if is_measured else high
    return (float(low), float(high)), tuple(values[(values < low) | (values > high)].tolist())
