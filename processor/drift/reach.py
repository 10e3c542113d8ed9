"""How far a raised feature has gone on each side of the baseline.

A cost has a cap and no sign, so it cannot show a further shift, or one to the other side. The reach
only grows: a ramp takes it along, and regimes that come and go stay within it.
"""

from dataclasses import dataclass

import numpy as np

from processor.arrays import Floats
from processor.drift.reference import Reference

# The reach leaves out fewer records than it takes to pass it, so chance alone does not.
LEFT_OUT, LEAST_BEYOND = 0.02, 0.1
MARGIN = 0.25  # of the reach
FEWEST_SCORES = 50


@dataclass
class Reach:
    # Lowest and highest, in the baseline's standard deviations. The latest joins the known a rest
    # late, or half a shift would hide the other half.
    known: tuple[float, float] = (-1.0, 1.0)
    latest: tuple[float, float] = (0.0, 0.0)
    pace: float = 0.0  # by how much the known last grew
    offset: float = 0.0  # of the typical record from its cluster, in the input's units

    def extend(self, gaps: Floats, spreads: Floats, least_margin: float) -> int:
        """Take the records since the last rest. Returns how many ago a new shift began, or 0."""
        scores, is_present = gaps / spreads, ~np.isnan(gaps)
        if (count := int(is_present.sum())) < FEWEST_SCORES:
            return 0
        (low, high), left_out = self.known, int(LEFT_OUT * count)
        margin = max(least_margin, MARGIN * (high - low)) + 2 * self.pace
        self.known = min(low, self.latest[0]), max(high, self.latest[1])
        self.pace = (self.known[1] - high) + (low - self.known[0])
        self.latest = tuple(np.sort(scores)[[left_out, count - 1 - left_out]].tolist())
        self.offset = np.sort(gaps)[count // 2].item()
        is_beyond = (scores < low - margin) | (scores > high + margin)
        if is_beyond.sum() < LEAST_BEYOND * count:
            return 0
        return int((is_beyond[::-1] - LEAST_BEYOND / 2).cumsum().argmax()) + 1


def further_shifts(
    reaches: dict[int, Reach], rows: Floats, reference: Reference, widths: Floats
) -> dict[int, int]:
    """The features that have left their reach in these rows, and how many records ago."""
    # Without this, a ramp would seem to jump where it comes nearer to another cluster.
    offsets = np.zeros(rows.shape[1])
    offsets[list(reaches)] = [reach.offset for reach in reaches.values()]
    labels = reference.measure(rows - offsets)[0]
    ages = {}
    for feature, reach in reaches.items():
        gaps = rows[:, feature] - reference.centroids[labels, feature]
        # A feature that wandered in the baseline has a wide band, and must go further.
        least_margin = 1 + np.sqrt(widths[feature])
        if age := reach.extend(gaps, reference.spreads[labels, feature], least_margin):
            ages[feature] = age
    return ages
