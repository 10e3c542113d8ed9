"""What can go wrong. Each fault returns whether it hit an open transaction."""

import signal
import time
from contextlib import closing

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import ResourceType

from tests.chaos.fleet import RECOVERY_TIMEOUT_S, SESSION_TIMEOUT_S, TRANSACTION_TIMEOUT_S
from tests.support.kafka import wait_for

# Long enough for the markers of a commit that was already on its way.
MARKER_DELAY_S = 0.2


class Faults:
    """Each takes a replica that is at work, and a generator for its own choices."""

    def __init__(self, deployment, fleet, feeder, cluster):
        self._deployment, self._fleet = deployment, fleet
        self._feeder, self._cluster = feeder, cluster

    def sigkill(self, victim, random):
        was_open = self._strike(victim, signal.SIGKILL, random)
        victim.kill()
        self._fleet.replicas.remove(victim)
        # On the same port the successor ends the open transaction; on another it times out.
        self._fleet.add(random.choice([victim.port, None]))
        return was_open

    def zombie(self, victim, random):
        """It wakes after the group has dropped it, before or after its transaction expires."""
        was_open = self._strike(victim, signal.SIGSTOP, random)
        time.sleep(random.uniform(SESSION_TIMEOUT_S + 0.3, TRANSACTION_TIMEOUT_S + 1))
        victim.process.send_signal(signal.SIGCONT)
        return was_open

    def scale_up(self, *_):
        self._fleet.add()
        return self._is_any_open()

    def scale_down(self, victim, _):
        was_open = self._fleet.aim(victim.partitions())
        victim.stop()
        self._fleet.replicas.remove(victim)
        return was_open

    def rolling_restart(self, *_):
        was_open = self._is_any_open()
        for replica in list(self._fleet.replicas):
            self._fleet.wait_until_ready()
            replica.stop()
            self._fleet.replicas.remove(replica)
            self._fleet.add(replica.port)
        return was_open

    def added_partition(self, *_):
        was_open = self._is_any_open()
        self._deployment.grow_input(self._feeder.partitions + 1)
        self._feeder.grow()
        return was_open

    def compaction(self, *_):
        """Ends when the cleaner has removed the first of two tombstones with one key."""
        deployment, offsets = self._deployment, []
        was_open = self._is_any_open()
        self._set_segment_ms(100)
        for _ in range(2):
            deployment.producer.produce(
                deployment.state,
                None,
                b"canary",
                on_delivery=lambda _, m: offsets.append(m.offset()),
            )
        assert deployment.producer.flush(60) == 0
        wait_for(lambda: self._first_state_offset_from(offsets[0]) > offsets[0], RECOVERY_TIMEOUT_S)
        self._set_segment_ms(3_600_000)
        return was_open

    def broker_loss(self, _, random):
        """It stays away until the next fault of the brokers, or the end."""
        self.mend_brokers()
        was_open = self._aim_at_any()
        random.choice(self._cluster.nodes).kill()
        return was_open

    def broker_restart(self, _, random):
        self.mend_brokers()
        was_open, node = self._aim_at_any(), random.choice(self._cluster.nodes)
        node.stop()
        node.start()
        return was_open

    def outage(self, *_):
        """All brokers are killed at once, and started again."""
        self._fleet.wait_until_ready()  # one that finds no broker as it starts is meant to exit
        was_open = self._aim_at_any()
        for node in self._cluster.nodes:
            node.kill()
        self.mend_brokers()
        return was_open

    def mend_brokers(self):
        for node in self._cluster.nodes:
            if node.process.poll() is not None:
                node.start()
        wait_for(self._is_replicated, RECOVERY_TIMEOUT_S, interval_s=0.3)

    def _strike(self, victim, number, random):
        partitions = victim.partitions()
        if random.random() < 0.7:
            self._fleet.aim(partitions)
        victim.process.send_signal(number)
        time.sleep(MARKER_DELAY_S)
        return self._fleet.has_open_transaction(partitions)

    def _is_any_open(self):
        return self._fleet.has_open_transaction(range(self._feeder.partitions))

    def _aim_at_any(self):
        self._fleet.wait_for_workers()
        return self._fleet.aim(range(self._feeder.partitions))

    def _is_replicated(self):
        try:
            topics = self._deployment.admin.list_topics(timeout=2).topics.values()
        except KafkaException:
            return False
        size = len(self._cluster.nodes)
        return all(len(p.isrs) == size for topic in topics for p in topic.partitions.values())

    def _set_segment_ms(self, segment_ms):
        eager = {"segment.ms": segment_ms, "min.cleanable.dirty.ratio": 0.001}
        self._deployment.configure(ResourceType.TOPIC, self._deployment.state, eager)

    def _first_state_offset_from(self, offset):
        options = {"group.id": "canary", "enable.auto.commit": False, "fetch.wait.max.ms": 10}
        with closing(Consumer(self._deployment.config | options)) as consumer:
            consumer.assign([TopicPartition(self._deployment.state, 0, offset)])
            record = consumer.poll(2)
            return record.offset() if record is not None and not record.error() else offset
