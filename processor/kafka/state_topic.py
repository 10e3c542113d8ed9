"""Read the state topic: to its end for a restore, then as it grows."""

import time
from collections.abc import Callable, Collection
from contextlib import closing
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from processor.errors import UserError
from processor.kafka import clients, offsets, topics
from processor.kafka.errors import explained
from processor.kafka.messages import split_ends
from processor.model.model import Model, Snapshot
from processor.model.recipe import Recipe
from processor.settings import GroupSettings
from processor.state import checkpoint
from processor.state.chunks import Assembler

# Longer than a dead replica's transaction can stay open.
STALL_TIMEOUT_S = 30.0


class StateTopic:
    """Sees committed checkpoints only."""

    def __init__(self, settings: GroupSettings, source: str | None) -> None:
        self._name, self._source = settings.state_topic, source
        self._consumer = clients.reader(settings)
        self._consumer.assign([TopicPartition(self._name, 0, OFFSET_BEGINNING)])
        self._assembler = Assembler()
        self._reached = {0: 0}
        self.checkpoint_time_s: float | None = None

    def restore(
        self, admin: AdminClient, meanwhile: Callable[[], None] = lambda: None
    ) -> checkpoint.Parts:
        """The model as last committed. Blocks until transactions open before now have ended."""
        end = offsets.look_up(admin, self._name, [0], OffsetSpec.latest())[0]
        progressed = time.monotonic()
        while self._reached[0] < end or not self._assembler.is_whole:
            meanwhile()
            if self._read(timeout_s=0.02):
                progressed = time.monotonic()
            elif time.monotonic() - progressed > STALL_TIMEOUT_S:
                reason = f"{self._name} ends in an open transaction or half a checkpoint"
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT, reason))
        self._assembler.take_news()
        return checkpoint.decode(self._assembler.values, self._source)

    def follow(self, model: Model, owned: Collection[int]) -> bool:
        """Add what other replicas have committed, and say if there was any. Does not block."""
        self._read(timeout_s=0)
        news = self._assembler.take_news()
        others = {name: news[name] for name in news if checkpoint.writer_of(name) not in owned}
        if not others:
            return False
        generation, shards, pieces = checkpoint.decode(others, self._source)
        known = [each for each in (model.generation, generation) if each]
        model.adopt(max(known, key=lambda each: each.version, default=None), shards, pieces)
        return True

    def close(self) -> None:
        self._consumer.close()

    def _read(self, timeout_s: float) -> bool:
        records, ends = split_ends(self._consumer.consume(1000, timeout_s))
        record: Any
        for record in records:
            if record.value() is not None:
                self._assembler.add(record.key() or b"", record.value())
                self.checkpoint_time_s = record.timestamp()[1] / 1000
        offsets.advance(self._reached, self._consumer, ends)
        return bool(records)


def read_model(settings: GroupSettings) -> Snapshot:
    """The stored model, read without disturbing the service."""
    with explained(settings.brokers):
        if topics.exists(settings, settings.state_topic):
            with closing(StateTopic(settings, source=None)) as state:
                generation, shards, _ = state.restore(clients.admin(settings))
            model = Model(generation.recipe if generation else Recipe())
            model.adopt(generation, shards)
            if snapshot := model.snapshot():
                return snapshot
    raise UserError(
        f"There is no model in {settings.state_topic}. Check --input-topic and --group, and that "
        "`streammeans run` has labelled a record."
    )
