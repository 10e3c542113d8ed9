"""The leader's look at the first records of all partitions. It commits nothing."""

import time

from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from processor.features.layout import Layout
from processor.formats import json_input
from processor.formats.records import Batch
from processor.kafka import clients, offsets
from processor.kafka.clients import TIMEOUT_S
from processor.kafka.messages import split_ends, unpack
from processor.kafka.topics import Topic
from processor.model.generation import Generation
from processor.model.model import Model
from processor.opening import Opening
from processor.settings import ServiceSettings

# How long the first record of a slow topic waits for company.
SETTLE_S = 2.0
# How long one call may read; the caller has a group to stay in.
READ_S = 1.0
# How often to look while the leader's own partitions are quiet.
IDLE_LOOK_S = 0.5
# How long another replica gives the leader to find that the features are others.
FOLLOWER_PATIENCE_S = 5.0


class Lookahead:
    """On a slow topic it settles for what there is, and checks the features as that doubles."""

    def __init__(self, settings: ServiceSettings, admin: AdminClient, output: Topic) -> None:
        self._topic, self._admin, self._output = settings.input_topic, admin, output
        self.opening = Opening(settings.recipe)
        self._consumer = clients.reader(settings)
        self._reached: dict[int, int] = {}
        self._looked_at = 0.0
        self._first_record_at: float | None = None
        self._records_used = 0
        self.is_done = False

    def new_layout(self, current: Generation | None, is_busy: bool) -> Layout | None:
        """Read on, and return the features if it is time to warm up. Blocks for up to READ_S."""
        if not is_busy and time.monotonic() - self._looked_at < IDLE_LOOK_S:
            return None
        self._looked_at = time.monotonic()
        if not self._catch_up() or not len(self.opening):
            return None
        self._first_record_at = self._first_record_at or time.monotonic()
        self.is_done = bool(self.opening.full_partitions)
        has_settled = current or time.monotonic() - self._first_record_at >= SETTLE_S
        if not (self.is_done or (has_settled and len(self.opening) >= 2 * self._records_used)):
            return None
        self._records_used = len(self.opening)
        layout = self.opening.choose_layout(is_final=self.is_done and not current)
        return None if current and layout.has_features_of(current.layout) else layout

    def close(self) -> None:
        self._consumer.close()

    def _catch_up(self) -> bool:
        full = self.opening.full_partitions
        partitions = self._admin.list_topics(self._topic, TIMEOUT_S).topics[self._topic].partitions
        if added := partitions.keys() - self._reached.keys():
            starts = [TopicPartition(self._topic, p, OFFSET_BEGINNING) for p in added]
            self._consumer.incremental_assign(starts)
            self._reached |= dict.fromkeys(added, 0)
        ends = offsets.look_up(
            self._admin, self._topic, partitions, OffsetSpec.latest(), committed_only=True
        )
        while any(self._reached[p] < ends[p] for p in ends.keys() - full):
            if time.monotonic() - self._looked_at > READ_S:
                return False
            records, reported_ends = split_ends(self._consumer.consume(1000, 0.01))
            for consumed in unpack(records, self._output):
                self.opening.add(consumed.batch)
            self._consumer.pause([TopicPartition(self._topic, partition) for partition in full])
            offsets.advance(self._reached, self._consumer, reported_ends)
        return True


class Patience:
    """Keeps other replicas from dead-lettering what the leader is about to make room for."""

    def __init__(self) -> None:
        self._since: dict[int, float] = {}  # by lineage

    def holds(self, batch: Batch, model: Model) -> bool:
        if model.leads or not model.generation or not Opening.may_be_incomplete(model):
            return False
        _, rejections = json_input.decode(batch, model.generation.layout)
        if len(rejections) <= len(json_input.hopeless(batch, model.recipe.features)):
            return False
        since = self._since.setdefault(model.generation.lineage, time.monotonic())
        return time.monotonic() - since < FOLLOWER_PATIENCE_S
