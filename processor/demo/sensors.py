"""A simulated fleet of pumps, each of which moves between a few operating regimes."""

from collections.abc import Iterable, Iterator
from itertools import chain, cycle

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
NOISE = (3.0, 100.0, 0.3, 0.3)
PUMPS = 100
SWITCH_CHANCE = 0.1
DEVICE_FIELD = "pump"

# The two drifts. Times are in rounds.
FAILING_PUMP, FAILURE, FAILURE_EFFECT = "pump-17", 80, (0.0, 0.0, 0.0, 2.5)
HEAT_WAVE, HEAT_WAVE_RISE, HEAT_WAVE_EFFECT = 250, 200, (20.0, 0.0, 0.8, 0.0)


def readings(rounds: int, seed: int) -> Iterator[Batch]:
    """Each round holds one reading from each pump."""
    return _simulate(range(rounds), seed)


def endless_readings(calm_rounds: int, drift_rounds: int, seed: int) -> Iterator[Batch]:
    """Calm, then both drifts, after which all is mended at once; and so on for ever."""
    return _simulate(cycle(chain([0] * calm_rounds, range(drift_rounds))), seed)


def _simulate(ages: Iterable[int], seed: int) -> Iterator[Batch]:
    """A round for each age: the rounds of wear that the fleet then shows."""
    random = np.random.default_rng(seed)
    means = np.array(list(REGIMES.values()))
    regimes = random.choice(len(means), PUMPS, p=SHARES)
    names = [f"pump-{number}" for number in range(PUMPS)]
    for round_, age in enumerate(ages):
        switching = random.random(PUMPS) < SWITCH_CHANCE
        regimes[switching] = random.choice(len(means), switching.sum(), p=SHARES)
        rows = random.normal(means[regimes], NOISE)
        if age >= FAILURE:
            rows[names.index(FAILING_PUMP)] += FAILURE_EFFECT
        rows += np.multiply(HEAT_WAVE_EFFECT, np.clip((age - HEAT_WAVE) / HEAT_WAVE_RISE, 0, 1))
        values = [
            msgspec.json.encode({DEVICE_FIELD: name, **dict(zip(FIELDS, row, strict=True))})
            for name, row in zip(names, rows.round(2).tolist(), strict=True)
        ]
        yield Batch(0, range(round_ * PUMPS, (round_ + 1) * PUMPS), values)
