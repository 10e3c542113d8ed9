"""Where partitions begin and end, and where the service resumes in each."""

import logging
import time
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec

from processor.errors import UserError
from processor.kafka.asking import ask
from processor.kafka.clients import ATTEMPT_S, TIMEOUT_S
from processor.kafka.errors import code_of, will_recur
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

    def request(timeout_s: float) -> dict[int, int]:
        answers = admin.list_offsets(
            {TopicPartition(topic, partition): spec for partition in partitions},
            isolation_level=isolation,
            request_timeout=timeout_s,
        )
        found = {place.partition: answer.result().offset for place, answer in answers.items()}
        # For a leader that it could not reach, the client gives a negative offset and no error.
        if min(found.values()) < 0:
            reason = f"A leader of {topic} did not answer"
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT, reason))
        return found

    return ask(admin, topic, request)


def advance(reached: dict[int, int], consumer: Consumer, reported_ends: dict[int, int]) -> None:
    """Note how far a reader has come in each partition.

    Neither sign is enough alone: compaction leaves gaps that the position never crosses, and a
    partition that keeps growing never reports its end.
    """
    for place in consumer.position(consumer.assignment()):
        partition = place.partition
        reached[partition] = max(reached[partition], place.offset, reported_ends.get(partition, 0))


def settled(consumer: Consumer, meanwhile: Callable[[], None] = lambda: None) -> dict[int, int]:
    """The group's offset in each owned partition, negative if it has none.

    Blocks until no transaction of an earlier owner can still change them.
    """
    assignment, deadline = consumer.assignment(), time.monotonic() + 2 * TIMEOUT_S
    committed: list[TopicPartition] = []
    while assignment and not committed:
        try:
            committed = consumer.committed(assignment, ATTEMPT_S)
        except KafkaException as failure:
            if will_recur(failure) or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
            meanwhile()
    for place in committed:
        if place.error:
            raise KafkaException(place.error)
    return {place.partition: place.offset for place in committed}


def reconcile(
    model: Model,
    origin: dict[int, int],
    committed: dict[int, int],
    admin: AdminClient,
    settings: GroupSettings,
) -> dict[int, int]:
    """Give each owned partition a shard that points at a record which still exists.

    Returns how many offsets were deleted unread, for the partitions that have any.
    """
    lost = {}
    starts = look_up(admin, settings.input_topic, committed, OffsetSpec.earliest())
    for partition, start in starts.items():
        shard = model.shards.get(partition)
        lost_generation = shard and shard.generation and model.latest is None
        if lost_generation or (shard is None and committed[partition] >= 0):
            raise UserError(
                f"The group {settings.group} has read {settings.input_topic} before, but its model "
                f"is not in {settings.state_topic}. Put that topic back, or use a new --group."
            )
        due = shard.next_offset if shard else origin.get(partition, start)
        if due < start:
            lost[partition] = start - due
            _warn_of_loss(partition, lost[partition])
        model.shard(partition).next_offset = max(due, start)
    return lost


def deleted_unread(
    consumer: Consumer, topic: str, partition: int, passed: range, read: Sequence[int]
) -> int:
    """How many of the offsets that a shard has just passed were deleted before they were read.

    The consumer jumps over those without a word. Markers and compaction leave gaps too, but only
    after the start of the log. Asks no broker.
    """
    start, _ = consumer.get_watermark_offsets(TopicPartition(topic, partition), cached=True)
    if not (gone := range(passed.start, min(start, passed.stop))):
        return 0
    if lost := len(gone) - (bisect_left(read, gone.stop) - bisect_left(read, gone.start)):
        _warn_of_loss(partition, lost)
    return lost


def _warn_of_loss(partition: int, count: int) -> None:
    log.warning(
        "Up to %d records of partition %d were deleted before they were read", count, partition
    )


def seek(consumer: Consumer, model: Model) -> None:
    """Go to the first record that the model has not accounted for."""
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
