"""What one unit of distance means in each feature."""

import numpy as np

from processor.arrays import Floats


def measure_scale(rows: Floats) -> Floats:
    """Each column's standard deviation, so that mixed units weigh alike; 1 if it is constant."""
    # Without the shift, rounding in the mean would give a constant column a tiny spread.
    spread: Floats = (rows - rows[0]).std(axis=0)
    return np.where(spread > 0, spread, 1.0)
