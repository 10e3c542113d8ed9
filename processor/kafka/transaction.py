"""Outputs, dead letters, the checkpoint and the input offsets, written as one."""

import time
from collections import deque
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import msgspec
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import AdminClient

from processor.drift.episodes import DriftEvent
from processor.drift.watch import Watch
from processor.formats.output import size_of, without_value_format
from processor.formats.records import ALONE, SKIPS, Batch, Rejected, pick_each
from processor.kafka import clients
from processor.kafka.clients import TIMEOUT_S
from processor.kafka.memory import Memory
from processor.kafka.topics import Topic, Topics
from processor.model.generation import Generation
from processor.model.ids import Event
from processor.pipeline import Result
from processor.report import Commit, Tally
from processor.settings import ServiceSettings
from processor.state import checkpoint, chunks
from processor.state.sample_log import SampleLog

MAX_DETAIL_CHARACTERS = 200
# Room for our own headers on a dead letter, or for the key of a checkpoint chunk.
_ANNOTATION_BYTES = 2048
# Allows for the broker's clock being a little off ours.
_CLOCK_MARGIN_MS = 60_000
_NOW = 0


class Transactions:
    """Opens a transaction at the first write. After any exception, close it and make another."""

    def __init__(
        self,
        settings: ServiceSettings,
        topics: Topics,
        replica: str,
        admin: AdminClient,
        time_limit_ms: int,
    ) -> None:
        self._input_topic, self._topics, self._admin = settings.input_topic, topics, admin
        self._written = (topics.output, topics.dead_letters, topics.events, topics.state)
        limits = [topic.record_bytes for topic in self._written]
        options = {
            # Stable across restarts, so a crashed predecessor's transaction ends at once.
            "transactional.id": f"{settings.group}-{replica}",
            "message.max.bytes": min(max(limits) + _ANNOTATION_BYTES, 10**9),
            "batch.size": min(*limits, 10**6),
        }
        self._producer = clients.producer(settings, options, time_limit_ms)
        # Its requests queue behind the records that are still to be sent.
        self._commit_timeout_s = max(TIMEOUT_S, time_limit_ms / 1000)
        self._partitions: set[int] = set()  # whose shards the open transaction has changed
        self._tally, self._sample_log, self._begun_at = Tally(), SampleLog(), 0.0
        self.checkpoint_bytes = 0  # of what every commit writes

    @property
    def open_for_s(self) -> float:
        return time.monotonic() - self._begun_at if self._partitions else 0.0

    def start(self) -> None:
        """Fence any predecessor. Blocks."""
        self._producer.init_transactions(TIMEOUT_S)
        for topic in self._written:
            # Otherwise the first write to a topic waits up to a second for its metadata.
            self._producer.list_topics(topic.name, TIMEOUT_S)

    def publish(self, result: Result) -> None:
        batch, output = result.batch, self._topics.output
        self._include(batch.partition)
        self._tally.add(result)
        produce: Any = self._producer.produce
        partition = batch.partition % output.partitions
        columns = pick_each(result.positions, batch.keys, batch.timestamps_ms, batch.headers)
        keys, timestamps, all_headers = columns
        if labels := result.label_headers:
            pairs = zip(all_headers, labels, strict=True)
            all_headers = [(own or []) + label for own, label in pairs]
        elif any(all_headers):
            all_headers = [own and without_value_format(own) for own in all_headers]
        # Keyword arguments would cost as much as the rest of the call, and a loop a tenth more.
        place, no_callbacks = (keys, repeat(partition)), [repeat(None)] * 2
        rest = *place, *no_callbacks, _acceptable(timestamps, output), all_headers
        deque(map(produce, repeat(output.name), result.outputs, *rest), maxlen=0)
        self._dead_letter(
            batch, [each for each in result.rejected if each.rejection.reason not in SKIPS]
        )
        self._announce(result.events)
        self._producer.poll(0)  # frees what has been delivered, while it is still in the cache

    def store_as_leader(self, name: str, part: object) -> None:
        # Carrying partition 0's offset is what fences a leader that has been replaced.
        self._include(0)
        self._store(name, part)

    def publish_generation(self, generation: Generation, events: list[Event]) -> None:
        self.store_as_leader(checkpoint.generation_name(generation), generation)
        if generation.sample_number == generation.number:
            self._sample_log = SampleLog()
        self._tally.events += events
        self._announce(events)

    def publish_drift(self, events: list[DriftEvent]) -> None:
        if events:
            self._include(0)
            self._tally.events += events
            self._announce(events)

    def count_lost(self, partition: int, records: int) -> None:
        """Commits with the shard that has moved past them, so they are counted once."""
        self._include(partition)
        self._tally.lost += records

    def commit(self, memory: Memory, consumer: Consumer) -> Commit | None:
        """Blocks. Does nothing if nothing was written."""
        self._producer.poll(0)  # passes on the client's log
        for partition in memory.drift_log.urgent_partitions():
            self._include(partition)
        if not self._partitions:
            return None
        started, model = time.monotonic(), memory.model
        shards = {partition: model.shard(partition) for partition in self._partitions}
        self.checkpoint_bytes = 0
        for partition, shard in shards.items():
            self.checkpoint_bytes += self._store(checkpoint.shard_name(partition), shard)
            pieces = self._sample_log.news(model.sample, partition, shard.records)
            for name, part in {**pieces, **memory.drift_log.news(partition)}.items():
                size = self._store(name, part)
                self.checkpoint_bytes += size if isinstance(part, Watch) else 0
        offsets = [TopicPartition(self._input_topic, p, s.next_offset) for p, s in shards.items()]
        # The records may have come from a new topic of the same name.
        self._topics.input.check_unchanged(self._admin)
        group = consumer.consumer_group_metadata()
        self._producer.send_offsets_to_transaction(offsets, group, self._commit_timeout_s)
        self._producer.commit_transaction(self._commit_timeout_s)
        commit = Commit(self._tally, time.monotonic() - started)
        self._partitions, self._tally = set(), Tally()
        return commit

    def abort(self) -> None:
        self._sample_log = SampleLog()
        if self._partitions:
            self._producer.abort_transaction(TIMEOUT_S)
            self._partitions, self._tally = set(), Tally()

    def close(self) -> None:
        """An open transaction is left to the successor, or to its time-out."""
        self._producer.purge()
        del self._producer  # its close() would wait for a broker that may never answer

    def _include(self, partition: int) -> None:
        if not self._partitions:
            self._producer.begin_transaction()
            self._begun_at = time.monotonic()
        self._partitions.add(partition)

    def _store(self, name: str, part: object) -> int:
        state, whole = self._topics.state, checkpoint.encode(part, self._topics.source)
        for key, value in chunks.split(name, whole, state.record_bytes - _ANNOTATION_BYTES):
            self._producer.produce(state.name, value, key, 0)
        return len(whole)

    def _announce(self, events: Sequence[object]) -> None:
        for event in events:
            self._producer.produce(self._topics.events.name, msgspec.json.encode(event), None, 0)

    def _dead_letter(self, batch: Batch, bad: list[Rejected]) -> None:
        topic = self._topics.dead_letters
        room, partition = topic.record_bytes - _ANNOTATION_BYTES, batch.partition % topic.partitions
        timestamps = _acceptable([batch.timestamps_ms[each.position] for each in bad], topic)
        for (position, index, value, rejection), timestamp in zip(bad, timestamps, strict=True):
            key, headers = batch.keys[position], batch.headers[position] or []
            notes = [
                ("streammeans.reason", rejection.reason),
                ("streammeans.detail", rejection.detail[:MAX_DETAIL_CHARACTERS]),
                ("streammeans.topic", self._input_topic),
                ("streammeans.partition", str(batch.partition)),
                ("streammeans.offset", str(batch.offsets[position])),
            ]
            if index != ALONE:
                notes.append(("streammeans.index", str(index)))
            if len(value) + size_of(key, headers) > room:
                notes.append(("streammeans.truncated-from", str(len(value))))
                value, key, headers = value[:room], None, []
            self._producer.produce(
                topic.name, value, key, partition, timestamp=timestamp, headers=headers + notes
            )


def _acceptable(timestamps_ms: Sequence[int], topic: Topic) -> Sequence[int]:
    """Replace each timestamp that the topic would refuse, and so fail every retry, with now."""
    now_ms = int(time.time() * 1000)
    earliest = max(0, now_ms - topic.timestamp_limit_ms("before") + _CLOCK_MARGIN_MS)
    latest = now_ms + topic.timestamp_limit_ms("after") - _CLOCK_MARGIN_MS
    if not timestamps_ms or (earliest <= min(timestamps_ms) and max(timestamps_ms) <= latest):
        return timestamps_ms
    return [stamp if earliest <= stamp <= latest else _NOW for stamp in timestamps_ms]
