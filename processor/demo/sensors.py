"""A simulated fleet of pumps, each of which moves between a few operating regimes."""

from collections.abc import Iterator

import msgspec
import numpy as np

from processor.formats.records import Batch

FIELDS = ("temp", "rpm", "bar", "shake")
REGIMES = {
    "idle": (28.0, 300.0, 1.1, 0.4),
    "cruising": (61.0, 1450.0, 4.2, 1.6),
    "full load": (83.0, 2900.0, 7.8, 2.9),
    "cavitating": (70.0, 2400.0, 2.3, 7.5),
}
SHARES = (0.25, 0.45, 0.22, 0.08)
NOISE = (2.0, 60.0, 0.2, 0.25)
PUMPS = 100
SWITCH_CHANCE = 0.1


def readings(rounds: int, seed: int) -> Iterator[Batch]:
    """Each round holds one reading from each pump."""
    random = np.random.default_rng(seed)
    means = np.array(list(REGIMES.values()))
    regimes = random.choice(len(means), PUMPS, p=SHARES)
    for round_ in range(rounds):
        switching = random.random(PUMPS) < SWITCH_CHANCE
        regimes[switching] = random.choice(len(means), switching.sum(), p=SHARES)
        rows = random.normal(means[regimes], NOISE).round(2).tolist()
        values = [
            msgspec.json.encode({"pump": f"pump-{pump}", **dict(zip(FIELDS, row, strict=True))})
            for pump, row in enumerate(rows)
        ]
        yield Batch(0, range(round_ * PUMPS, (round_ + 1) * PUMPS), values)
