"""python -m processor.demo: the simulated pumps send to a real broker until they are stopped.

It takes the brokers and the input topic from the same variables as the service.
"""

import signal
import time
from collections.abc import Iterator
from contextlib import suppress

from processor.demo import sensors
from processor.formats.records import Batch
from processor.kafka import topics
from processor.kafka.feed import feed
from processor.settings import InputSettings

ROUND_S = 0.2
# Two minutes of calm and three of drift.
CALM_ROUNDS, DRIFT_ROUNDS = 600, 900


def _paced() -> Iterator[Batch]:
    for batch in sensors.endless_readings(CALM_ROUNDS, DRIFT_ROUNDS, seed=0):
        yield batch
        time.sleep(ROUND_S)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = InputSettings()  # type: ignore[call-arg]
    with suppress(KeyboardInterrupt):
        feed(_paced(), settings, topics.ensure_input(settings))
