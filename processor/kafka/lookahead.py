"""A look at the first records of all partitions. It joins no group and commits nothing."""

import logging
import time
from collections.abc import Mapping

from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from processor.errors import TooEarlyError, UserError
from processor.features.choice import Choice
from processor.features.layout import Layout
from processor.kafka import clients, offsets
from processor.kafka.clients import TIMEOUT_S
from processor.kafka.messages import split_ends, unpack
from processor.opening import Opening
from processor.settings import GroupSettings

log = logging.getLogger(__name__)

# How long the first record of a slow topic waits for company.
SETTLE_S = 2.0
# How long one call may read; the caller has a group to stay in.
READ_S = 1.0
# How often to look while the leader's own partitions are quiet.
IDLE_LOOK_S = 0.5
GROWTH_BETWEEN_CHOICES = 1.25
FEW_RECORDS = 100


class Lookahead:
    """On a slow topic it settles for what there is, and checks the features as that grows."""

    def __init__(
        self,
        settings: GroupSettings,
        admin: AdminClient,
        opening: Opening,
        origin: Mapping[int, int] = {},
    ) -> None:
        self._topic, self._admin, self.opening = settings.input_topic, admin, opening
        self._consumer, self._origin = clients.reader(settings), origin
        self._reached: dict[int, int] = {}
        self._looked_at = 0.0
        self._first_record_at: float | None = None
        self._records_used = 0
        self.is_done = False

    def new_choice(self, current: Layout | None, is_busy: bool) -> Choice | None:
        """Read on, and return the features if it is time to warm up. Blocks for up to READ_S."""
        if not is_busy and time.monotonic() - self._looked_at < IDLE_LOOK_S:
            return None
        if not self.catch_up() or not len(self.opening):
            return None
        self._first_record_at = self._first_record_at or time.monotonic()
        self.is_done = bool(self.opening.full_partitions)
        has_settled = current or time.monotonic() - self._first_record_at >= SETTLE_S
        has_grown = len(self.opening) >= GROWTH_BETWEEN_CHOICES * self._records_used
        if not (self.is_done or (has_settled and has_grown)):
            return None
        self._records_used = len(self.opening)
        try:
            choice = self.opening.choose(self.is_done and not current, current)
        except UserError as doubt:
            is_young = not self.is_done and len(self.opening) < FEW_RECORDS
            # With a model, stopping would only lead to the same doubt at each start.
            if not (current or (is_young and isinstance(doubt, TooEarlyError))):
                raise
            log.warning(
                "%s. %s", "The features stay" if current else "Waiting for more records", doubt
            )
            return None
        return None if current and self.opening.reads_alike(choice.layout, current) else choice

    def catch_up(self) -> bool:
        """Read for up to READ_S. Says whether the opening now has all that there is for it."""
        full, self._looked_at = self.opening.full_partitions, time.monotonic()
        partitions = self._admin.list_topics(self._topic, TIMEOUT_S).topics[self._topic].partitions
        if added := partitions.keys() - self._reached.keys():
            starts = {partition: self._origin.get(partition, 0) for partition in added}
            self._consumer.incremental_assign(
                [TopicPartition(self._topic, p, at or OFFSET_BEGINNING) for p, at in starts.items()]
            )
            self._reached |= starts
        ends = offsets.look_up(
            self._admin, self._topic, partitions, OffsetSpec.latest(), committed_only=True
        )
        while any(self._reached[p] < ends[p] for p in ends.keys() - full):
            if time.monotonic() - self._looked_at > READ_S:
                return False
            records, reported_ends = split_ends(self._consumer.consume(1000, 0.01))
            for batch in unpack(records, self._reached.__getitem__):
                self.opening.add(batch)
            self._consumer.pause([TopicPartition(self._topic, partition) for partition in full])
            offsets.advance(self._reached, self._consumer, reported_ends)
        return True

    def close(self) -> None:
        self._consumer.close()
