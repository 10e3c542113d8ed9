"""A stream that never pauses, whose clusters come and go so that faults also land on repairs."""

from contextlib import contextmanager
from threading import Event, Thread

import msgspec
import numpy as np
from confluent_kafka import Producer

from tests.support.kafka import wait_for

K, FEATURES = 6, 4
TICK_S = 0.02
BAD_SHARE = 0.001  # of junk, and as much again of tombstones


class Feeder:
    def __init__(self, deployment, seed, partitions, records, regime_records):
        self.partitions, self.sent = partitions, 0
        self._topic, self._random = deployment.input, np.random.default_rng(seed)
        self._producer = Producer(
            deployment.config
            | {"enable.idempotence": True, "queue.buffering.max.messages": 0}
            | {"delivery.report.only.error": True, "on_delivery": self._note_failure}
            | {"topic.metadata.refresh.interval.ms": 500, "reconnect.backoff.max.ms": 500}
        )
        self._records, self._regime_records = records, regime_records
        self._centres = self._random.uniform(0, 200, (5 * K, FEATURES))
        self._failures = []

    @contextmanager
    def flowing(self, duration_s):
        """Send the records in about this time. Then slow down, so as not to bury a slow machine."""
        done, size = Event(), int(self._records / duration_s * TICK_S)

        def run():
            while not done.wait(TICK_S):
                self._send(size if self.sent < self._records else size // 4)

        thread = Thread(target=run)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def grow(self):
        """Start to use a partition that was added."""
        topic = self._topic
        wait_for(
            lambda: (
                self.partitions in self._producer.list_topics(topic, 30).topics[topic].partitions
            )
        )
        self.partitions += 1

    def finish(self):
        """Send any records that are left, and see all delivered."""
        for _ in range(self.sent, self._records, 10_000):
            self._send(10_000)
            self._producer.flush(60)
        assert self._producer.flush(60) == 0
        assert not self._failures, self._failures[0]

    def _note_failure(self, error, _):
        self._failures.append(error)

    def _send(self, size):
        # Each regime swaps one cluster, and the first ones come round again.
        chosen = self.sent // self._regime_records + self._random.integers(K, size=size)
        rows = self._random.normal(self._centres[chosen % len(self._centres)]).round(3)
        partitions = self._random.integers(self.partitions, size=size).tolist()
        draws = self._random.random(size).tolist()
        for row, partition, draw in zip(rows.tolist(), partitions, draws, strict=True):
            if draw < 2 * BAD_SHARE:
                value = b"junk" if draw < BAD_SHARE else None
            else:
                value = msgspec.json.encode(row)
            self._producer.produce(self._topic, value, b"%d" % self.sent, partition)
            self.sent += 1
        self._producer.poll(0)
