"""Where partitions begin and end, and where the service resumes in each."""

import logging
import time
from collections.abc import Collection

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec

from processor.errors import UserError
from processor.kafka.clients import TIMEOUT_S
from processor.kafka.errors import code_of
from processor.model.model import Model
from processor.settings import GroupSettings

log = logging.getLogger(__name__)


def look_up(
    admin: AdminClient,
    topic: str,
    partitions: Collection[int],
    spec: OffsetSpec,
    committed_only: bool = False,
) -> dict[int, int]:
    """With `committed_only`, a partition ends where its first open transaction begins."""
    isolation = IsolationLevel.READ_COMMITTED if committed_only else IsolationLevel.READ_UNCOMMITTED
    if not partitions:
        return {}
    answers = admin.list_offsets(
        {TopicPartition(topic, partition): spec for partition in partitions},
        isolation_level=isolation,
        request_timeout=TIMEOUT_S,
    )
    return {place.partition: answer.result().offset for place, answer in answers.items()}


def advance(reached: dict[int, int], consumer: Consumer, reported_ends: dict[int, int]) -> None:
    """Note how far a reader has come in each partition.

    Neither sign is enough alone: compaction leaves gaps that the position never crosses, and a
    partition that keeps growing never reports its end.
    """
    for place in consumer.position(consumer.assignment()):
        partition = place.partition
        reached[partition] = max(reached[partition], place.offset, reported_ends.get(partition, 0))


def settled(consumer: Consumer) -> dict[int, int]:
    """The group's offset in each owned partition, negative if it has none.

    Blocks until no transaction of an earlier owner can still change them.
    """
    assignment = consumer.assignment()
    committed = consumer.committed(assignment, 2 * TIMEOUT_S) if assignment else []
    for place in committed:
        if place.error:
            raise KafkaException(place.error)
    return {place.partition: place.offset for place in committed}


def reconcile(
    model: Model, committed: dict[int, int], admin: AdminClient, settings: GroupSettings
) -> None:
    """Give each owned partition a shard that points at a record which still exists."""
    starts = look_up(admin, settings.input_topic, committed, OffsetSpec.earliest())
    for partition, start in starts.items():
        shard = model.shards.get(partition)
        lost_generation = shard and shard.generation and model.generation is None
        if lost_generation or (shard is None and committed[partition] >= 0):
            raise UserError(
                f"The group {settings.group} has read {settings.input_topic} before, but its model "
                f"is not in {settings.state_topic}. Put that topic back, or use a new --group."
            )
        if shard and shard.next_offset < start:
            log.warning(
                "Up to %d records of partition %d were deleted before they were read",
                start - shard.next_offset,
                partition,
            )
        shard = model.shard(partition)
        shard.next_offset = max(shard.next_offset, start)


def rewind(consumer: Consumer, model: Model) -> None:
    """Go back to the first record that the model has not accounted for."""
    deadline = time.monotonic() + TIMEOUT_S
    for place in consumer.assignment():
        place.offset = model.shard(place.partition).next_offset
        while True:
            try:
                consumer.seek(place)
                break
            except KafkaException as failure:
                # A partition that has only just been assigned cannot seek yet.
                if code_of(failure) != KafkaError._STATE or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def lag(consumer: Consumer, model: Model) -> dict[int, int]:
    """How many records of each owned partition are unread. Asks no broker."""
    lags = {}
    for place in consumer.position(consumer.assignment()):
        _, end = consumer.get_watermark_offsets(place, cached=True)
        if end >= 0:
            # Only the consumer's position moves past the markers of a transactional input.
            done = max(place.offset, model.shard(place.partition).next_offset)
            lags[place.partition] = max(0, end - done)
    return lags
