"""The replicas under test, and whether they are at work."""

import time

from confluent_kafka import ConsumerGroupTopicPartitions, IsolationLevel, KafkaException

from tests.chaos.feeder import K
from tests.support.broker import free_port
from tests.support.kafka import wait_for

SESSION_TIMEOUT_S = 1.5  # as Deployment sets it
TRANSACTION_TIMEOUT_S = 3.0
RECOVERY_TIMEOUT_S = 120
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

        def is_drained():
            self.wait_until_ready()
            asked = [ConsumerGroupTopicPartitions(deployment.group)]
            answer = deployment.admin.list_consumer_group_offsets(asked)[deployment.group].result()
            done = {place.partition: place.offset for place in answer.topic_partitions}
            ends = deployment.end_offsets(deployment.input)
            return all(done.get(partition, 0) == end for partition, end in ends.items())

        wait_for(is_drained, RECOVERY_TIMEOUT_S, interval_s=0.2)
