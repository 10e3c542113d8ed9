"""The service: consume, process, publish, and about every 100 ms commit.

Memory is never rolled back. After a failure or a rebalance it is dropped, and the model is
restored from the state topic, which always matches the committed outputs and offsets.
"""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from threading import Event as Flag

from confluent_kafka import KafkaException, Message

from processor.errors import UnavailableError, UserError
from processor.formats.catalogue import Registry
from processor.formats.decoder import Decoder
from processor.formats.output import Output
from processor.formats.records import Batch
from processor.kafka import clients, errors, group, offsets, origin
from processor.kafka.lead import Lead
from processor.kafka.lookahead import Lookahead
from processor.kafka.membership import InterruptedWorkError, Membership
from processor.kafka.memory import Memory
from processor.kafka.messages import split_ends, unpack
from processor.kafka.pace import MAX_INTERVAL_S, Pace
from processor.kafka.patience import Patience
from processor.kafka.state_topic import StateTopic
from processor.kafka.time_limit import TimeLimit
from processor.kafka.topics import Topics
from processor.kafka.transaction import Transactions
from processor.model.resume import Known
from processor.opening import Opening
from processor.report import Report
from processor.settings import ServiceSettings
from processor.state import checkpoint

log = logging.getLogger(__name__)

WAIT_FOR_LEADER_S = 0.1
RETRY_DELAY_S = 1.0
TOPIC_CHECK_INTERVAL_S = 5.0


@dataclass(frozen=True)
class Service:
    settings: ServiceSettings
    topics: Topics
    replica: str  # the same after a restart, and never that of another live process
    report: Callable[[Report], None]
    known: Known | None = None  # clusters to start from, if there is no stored model
    registry: Registry | None = None

    def run(self, stop: Flag) -> None:
        """Blocks until `stop` is set. Outlasts any Kafka failure that a retry could cure."""
        time_limit = TimeLimit(self.settings)
        while not stop.is_set():
            session, started = None, time.monotonic()
            try:
                with ExitStack() as cleanup:
                    session = _Session(self, cleanup, stop, time_limit.ms)
                    while not stop.is_set():
                        with suppress(InterruptedWorkError):
                            session.step()
            except KafkaException as failure:
                if errors.will_recur(failure, has_signed_in=session is not None):
                    raise
                log.warning("Going back to the last checkpoint: %s", errors.describe(failure))
                if session:
                    time_limit.note_failure(time.monotonic() - started, session.open_for_s)
                self.report(Report(ready=False))
                stop.wait(RETRY_DELAY_S)


class _Session:
    """One set of clients, and the memory that they restored. Any exception ends it."""

    _checked_lineage: int | None  # of the last model that the settings were checked against
    _paused_by: str | None

    def __init__(
        self, service: Service, cleanup: ExitStack, stop: Flag, time_limit_ms: int
    ) -> None:
        self._service = service
        settings, topics = service.settings, service.topics
        self._admin = clients.admin(settings)
        self._check_topics()
        self._transactions = Transactions(
            settings, topics, service.replica, self._admin, time_limit_ms
        )
        cleanup.callback(self._transactions.close)
        self._transactions.start()
        self._state = cleanup.enter_context(closing(StateTopic(settings)))
        self._membership = cleanup.enter_context(closing(Membership(settings, self._admin, stop)))
        self._consumer = self._membership.consumer

        output = Output(settings.carry, settings.labels_in == "headers", topics.output.record_bytes)
        self._decoder = Decoder(settings.recipe, output, service.registry)
        self._patience = Patience(self._decoder)
        self._forget(owned=set())
        cleanup.callback(lambda: self._lead.forget_lookahead())
        self._views = self._memory.views()
        self._pace, self._has_restored = Pace(), False

    @property
    def open_for_s(self) -> float:
        return self._transactions.open_for_s

    def step(self) -> None:
        """About one transaction's worth of work."""
        deadline = time.monotonic() + self._pace.interval_s
        try:
            while (time_left_s := deadline - time.monotonic()) > 0:
                messages = self._consumer.consume(self._pace.batch_records, time_left_s)
                if self._membership.take_change():
                    self._restore()
                    break
                records, _ = split_ends(messages)
                self._pace.note_batch(records)
                if self._has_restored:
                    self._steer(is_busy=bool(records))
                self._take(records)
                self._transactions.publish_drift(self._memory.monitor.tend(self._memory.owned))
        except UnavailableError as cause:
            self._pause(str(cause))
        self._commit(then_follow=True)
        if time.monotonic() - self._checked_at > TOPIC_CHECK_INTERVAL_S:
            self._check_topics()

    def _take(self, records: list[Message]) -> None:
        model, repeats = self._memory.model, len(records)
        for batch in unpack(records, lambda partition: model.shard(partition).next_offset):
            if not self._process(batch):
                offsets.seek(self._consumer, model)
                time.sleep(WAIT_FOR_LEADER_S)
                return
            repeats -= len(batch.values)
        if repeats:  # or it would read the whole partition again
            offsets.seek(self._consumer, model)

    def _process(self, batch: Batch) -> bool:
        """False if some of it has to wait for the leader."""
        model, shard = self._memory.model, self._memory.model.shard(batch.partition)
        if self._memory.request or self._patience.holds(batch, model):
            return False
        first = shard.next_offset
        for result in self._memory.pipeline.process(batch):
            self._paused_by = None
            self._transactions.publish(result)
            self._count_lost(batch, first, shard.next_offset)
            first = shard.next_offset
            self._lead.review()
            if self.open_for_s > MAX_INTERVAL_S:  # many records a message
                self._commit()
        return shard.next_offset > batch.offsets[-1]

    def _count_lost(self, batch: Batch, first: int, stop: int) -> None:
        topic, partition = self._service.settings.input_topic, batch.partition
        passed = range(first, stop)
        if lost := offsets.deleted_unread(self._consumer, topic, partition, passed, batch.offsets):
            self._transactions.count_lost(partition, lost)

    def _commit(self, then_follow: bool = False) -> None:
        """Follow the others only between batches: their news may change the features."""
        memory = self._memory
        commit = self._transactions.commit(memory, self._consumer)
        for event in commit.tally.events if commit else ():
            log.info("%s", event)
        if news := then_follow and self._has_restored and self._state.news(memory.owned):
            memory.adopt(news)
        if news or commit:
            self._views = memory.views()
        lag = offsets.lag(self._consumer, memory.model)
        if commit:
            size = self._transactions.checkpoint_bytes
            self._pace.note_commit(commit.tally.messages, sum(lag.values()), size)
        is_ready, stored_at_s = self._membership.is_member, self._state.checkpoint_time_s
        report = Report(is_ready, *self._views, lag, stored_at_s, commit, self._paused_by)
        self._service.report(report)

    def _steer(self, is_busy: bool) -> None:
        memory, model = self._memory, self._memory.model
        self._lead.obey()  # first, as a reset frees the settings
        lineage = model.generation.lineage if model.generation else 0
        if not memory.request and lineage != self._checked_lineage:
            group.check_can_join(
                model, set(memory.owned), self._admin, self._service.settings.group
            )
            self._checked_lineage = lineage
        self._lead.warm_up(is_busy)
        self._lead.review()

    def _forget(self, owned: set[int]) -> None:
        service, settings = self._service, self._service.settings
        self._memory = memory = Memory(settings, self._decoder, service.topics, owned)

        def look_ahead() -> Lookahead:
            opening = Opening(settings.recipe, self._decoder)
            return Lookahead(settings, self._admin, opening, memory.origin)

        self._lead = Lead(
            memory, service.known, self._transactions, self._membership, self._commit, look_ahead
        )
        self._checked_lineage = self._paused_by = None

    def _restore(self) -> None:
        settings = self._service.settings
        self._transactions.abort()
        self._lead.forget_lookahead()
        if not self._has_restored:
            group.check_frozen_alike(settings.frozen, self._admin, settings.group)

        committed = offsets.settled(self._consumer, self._membership.attend)
        self._forget(owned=set(committed))
        memory, model = self._memory, self._memory.model
        memory.adopt(self._state.restore(self._admin, self._membership.attend))
        if settings.frozen and not (model.latest or self._service.known):
            raise UserError("--frozen needs a model: give --model, or first run without it.")
        if settings.start_at != "earliest" and committed:
            self._settle_origin()
        gaps = offsets.reconcile(model, memory.origin, committed, self._admin, settings)
        for partition, lost in gaps.items():
            self._transactions.count_lost(partition, lost)
        if model.generation and self._service.known and not self._has_restored:
            log.info("Going on from the stored model. For the file's clusters: `model import`")
        offsets.seek(self._consumer, model)
        self._views, self._has_restored = memory.views(), True
        self._steer(is_busy=False)
        log.info("Reading partitions %s of %s", sorted(committed), settings.input_topic)

    def _settle_origin(self) -> None:
        """Once for the group, or a restart would skip what had come to an idle partition."""
        memory, service = self._memory, self._service
        while not (memory.origin or memory.model.shards):
            if memory.model.leads:
                start_at, topic = service.settings.start_at, service.topics.input
                memory.origin = origin.find(start_at, topic, self._admin, self._consumer)
                self._transactions.store_as_leader(checkpoint.ORIGIN, memory.origin)
            else:
                time.sleep(WAIT_FOR_LEADER_S)
                self._membership.attend()
                memory.adopt(self._state.restore(self._admin, self._membership.attend))

    def _pause(self, cause: str) -> None:
        if cause != self._paused_by:
            log.warning("Paused: %s", cause)
        self._paused_by = cause
        offsets.seek(self._consumer, self._memory.model)  # first, so that the lag shows
        self._commit()
        self._lead.forget_lookahead()  # it has read past what it could not decode
        time.sleep(RETRY_DELAY_S)

    def _check_topics(self) -> None:
        self._service.topics.check_unchanged(self._admin)
        self._checked_at = time.monotonic()
