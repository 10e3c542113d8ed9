"""A backlog on the real broker, and the rate at which a contender works it off."""

import time
import uuid
from contextlib import closing, contextmanager
from itertools import cycle, islice
from typing import NamedTuple

from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import OffsetSpec

from benchmarks.processes import running
from benchmarks.report import TOO_SHORT
from processor.kafka.offsets import look_up
from tests.support.kafka import COMMAND, Deployment

STALL_S = 180
HEADERS = [("trace", b"00f067aa0ba902b7")]
QUICK_READS = {"fetch.queue.backoff.ms": 5, "fetch.wait.max.ms": 10, "enable.auto.commit": False}


class Window(NamedTuple):
    """The part of a run that counts. It opens after a share of the input, or a time from the
    first output, whichever is sooner; and closes at nine tenths of the input, or after a time."""

    warm_share: float = 0.1
    warm_s: float = 10
    length_s: float = 20


class Commit(NamedTuple):
    records: int
    time_s: float
    cpu_s: float


class Backlog(Deployment):
    def __init__(self, brokers, partitions=1):
        super().__init__(brokers, folder=None, log_level=2)
        self.records, self._partitions = 0, partitions
        self.create(partitions=partitions)

    def __exit__(self, *_):
        self.delete(self.input)

    def fill(self, values, records, keys=1):
        """Repeats `values` as needed. One record in a hundred has a header."""
        senders = [(b"device-%04d" % n, n % self._partitions) for n in range(keys)]
        stream = enumerate(islice(zip(cycle(values), cycle(senders)), records))
        for n, (value, (key, partition)) in stream:
            headers = None if n % 100 else HEADERS
            self.producer.produce(self.input, value, key, partition, headers=headers)
            if n % 20_000 == 0:
                self.producer.flush(60)
        assert self.producer.flush(60) == 0
        self.records += records
        return self

    def service(self, k, output, port=0):
        # Drift is watched in full only once the baseline is complete.
        options = ["--k", k, "--baseline", "5000records", "--http-port", port]
        return [COMMAND, "run", *self.flags, "--group", output, "--output-topic", output, *options]

    def peer(self, command, arguments, output):
        return [*command, self.brokers, self.input, output, *arguments]

    @contextmanager
    def new_output(self):
        """Its name also serves as a new group's."""
        self.create(output := f"out-{uuid.uuid4().hex[:8]}", self._partitions)
        yield output
        self.delete(output)

    def committed(self, topic):
        """This counts a marker for each transaction, too few to matter."""
        ends = look_up(self.admin, topic, range(self._partitions), OffsetSpec.latest(), True)
        return sum(ends.values())

    def wait_past(self, records, topic, process):
        """Returns how many are committed, once that is more than `records`."""
        deadline = time.monotonic() + STALL_S
        while (done := self.committed(topic)) <= records:
            assert process.poll() is None, "it exited"
            assert time.monotonic() < deadline, f"it stalled at {done} records"
            time.sleep(0.02)
        return done

    def reader(self, topic, offset):
        options = {"group.id": "reader", "isolation.level": "read_committed"} | QUICK_READS
        consumer = Consumer(self.config | options)
        consumer.assign([TopicPartition(topic, 0, offset)])
        return closing(consumer)

    def sample(self, topic, offset, count):
        with self.reader(topic, offset) as consumer:
            messages = consumer.consume(count, 20)
        assert len(messages) == count, f"{topic} has too few records from {offset}"
        return messages

    def drain(self, command_for, window, check=None):
        """A sample in records a second, between two commits. `check` gets the output topic."""
        with self.new_output() as output:
            with running(command_for(output)) as (process, gauge):
                commits, start = [Commit(0, time.monotonic(), 0.0)], None
                while commits[-1].records < 0.9 * self.records:
                    done = self.wait_past(commits[-1].records, output, process)
                    commits.append(now := Commit(done, time.monotonic(), gauge.cpu_s()))
                    is_warm = now.time_s - commits[1].time_s >= window.warm_s
                    if not start and (is_warm or done >= window.warm_share * self.records):
                        start = now
                    if start and now.time_s - start.time_s >= window.length_s:
                        break
            if check:
                check(output)
        # The transaction that empties the backlog idles until it is due.
        end = commits[-2] if now.records >= self.records else now
        sample = {"peak_mb": gauge.peak_mb}
        sample["records/s from launch"] = now.records / (now.time_s - commits[0].time_s)
        if not start or end.records <= start.records:
            start, end = commits[0], now
            sample[TOO_SHORT] = 1
        records, elapsed_s, cpu_s = (b - a for a, b in zip(start, end, strict=True))
        return sample | {"value": records / elapsed_s, "cpu_s": cpu_s / records}
