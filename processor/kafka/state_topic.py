"""Read the state topic: to its end for a restore, then as it grows."""

import time
from collections.abc import Callable, Collection
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from processor.kafka import clients, offsets
from processor.kafka.messages import split_ends
from processor.settings import GroupSettings
from processor.state import checkpoint
from processor.state.chunks import Assembler

# Longer than a dead replica's transaction usually stays open.
STALL_TIMEOUT_S = 30.0


class StateTopic:
    """Sees committed checkpoints only."""

    def __init__(self, settings: GroupSettings) -> None:
        self._name = settings.state_topic
        self._consumer = clients.reader(settings)
        self._consumer.assign([TopicPartition(self._name, 0, OFFSET_BEGINNING)])
        self._assembler = Assembler()
        self._reached = {0: 0}
        self.checkpoint_time_s: float | None = None

    def restore(
        self, admin: AdminClient, meanwhile: Callable[[], None] = lambda: None
    ) -> dict[str, bytes]:
        """The values as last committed. Blocks until transactions open before now have ended."""
        end = offsets.look_up(admin, self._name, [0], OffsetSpec.latest())[0]
        progressed = time.monotonic()
        while self._reached[0] < end or self._is_midway():
            meanwhile()
            if self._read(timeout_s=0.02):
                progressed = time.monotonic()
            elif time.monotonic() - progressed > STALL_TIMEOUT_S:
                reason = f"{self._name} ends in an open transaction or half a checkpoint"
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT, reason))
        self._assembler.take_news()
        return dict(self._assembler.values)

    def news(self, of_others_than: Collection[int]) -> dict[str, bytes]:
        """What operators and the owners of other partitions have written. Does not block."""
        self._read(timeout_s=0)
        news = self._assembler.take_news()
        return {
            name: news[name] for name in news if checkpoint.writer_of(name) not in of_others_than
        }

    def close(self) -> None:
        self._consumer.close()

    def _is_midway(self) -> bool:
        """An operator writes without a transaction, and may never finish."""
        return any(checkpoint.writer_of(name) is not None for name in self._assembler.unfinished)

    def _read(self, timeout_s: float) -> bool:
        records, ends = split_ends(self._consumer.consume(1000, timeout_s))
        record: Any
        for record in records:
            # The client can hand over a record again, which must not undo a later one.
            if record.offset() >= self._reached[0] and record.value() is not None:
                self._reached[0] = record.offset() + 1
                self._assembler.add(record.key() or b"", record.value())
                self.checkpoint_time_s = record.timestamp()[1] / 1000
        offsets.advance(self._reached, self._consumer, ends)
        return bool(records)
