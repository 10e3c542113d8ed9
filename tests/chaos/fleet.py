"""The replicas under test, and whether they are at work."""

import time
from contextlib import closing

from confluent_kafka import Consumer, IsolationLevel, KafkaException, TopicPartition

from tests.chaos.feeder import K
from tests.support.broker import free_port
from tests.support.kafka import wait_for

SESSION_TIMEOUT_S = 1.5  # as Deployment sets it
TRANSACTION_TIMEOUT_S = 3.0
RECOVERY_TIMEOUT_S = 120
DRAIN_TIMEOUT_S = 240
AIM_TIMEOUT_S = 0.5


class Fleet:
    """A replica that exits by itself fails the campaign, at the next look at its metrics."""

    def __init__(self, deployment, protocol, half_life_records):
        self.replicas, self._deployment = [], deployment
        self._flags = ["--k", K, "--half-life", f"{half_life_records}records"]
        for option in (
            f"group.protocol={protocol}",
            f"transaction.timeout.ms={TRANSACTION_TIMEOUT_S * 1000:.0f}",
            "topic.metadata.refresh.interval.ms=1000",
        ):
            self._flags += ["-X", option]
        deployment.hurry_new_protocol()

    def add(self, port=None):
        self.replicas.append(self._deployment.start(*self._flags, port=port or free_port()))

    def wait_for_workers(self):
        """The replicas that have just committed records, as soon as there is one."""
        before = {replica: replica.metric("records_total") for replica in self.replicas}

        def workers():
            time.sleep(0.15)
            return [
                replica
                for replica, records in before.items()
                if replica.metric("records_total") > records and replica.partitions()
            ]

        return wait_for(workers, RECOVERY_TIMEOUT_S, interval_s=0)

    def wait_until_ready(self):
        wait_for(lambda: all(r.get("/readyz")[0] == 200 for r in self.replicas), RECOVERY_TIMEOUT_S)

    def aim(self, partitions):
        """Wait a little for a transaction on these partitions, and say if one is open."""
        deadline = time.monotonic() + AIM_TIMEOUT_S
        while time.monotonic() < deadline:
            if self.has_open_transaction(partitions):
                return True
            time.sleep(0.005)
        return False

    def has_open_transaction(self, partitions):
        deployment = self._deployment
        try:
            ends = deployment.end_offsets(deployment.output)
            stable = deployment.end_offsets(deployment.output, IsolationLevel.READ_COMMITTED)
        except KafkaException:  # a partition is between leaders
            return False
        return any(stable[partition] < ends[partition] for partition in partitions)

    def wait_until_drained(self):
        deployment = self._deployment
        ends = deployment.end_offsets(deployment.input)
        places = [TopicPartition(deployment.input, partition) for partition in ends]

        def is_drained():
            self.wait_until_ready()
            try:
                committed = onlooker.committed(places, 2)
            except KafkaException:
                return False
            return {place.partition: max(place.offset, 0) for place in committed} == ends

        # The admin client's way to ask crashes the process if the coordinator has moved.
        options = {"group.id": deployment.group, "enable.auto.commit": False}
        with closing(Consumer(deployment.config | options)) as onlooker:
            wait_for(is_drained, DRAIN_TIMEOUT_S, interval_s=0.2)
