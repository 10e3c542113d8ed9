"""The service: consume, process, publish, and about every 100 ms commit.

Memory is never rolled back. After a failure or a rebalance it is dropped, and the model is
restored from the state topic, which always matches the committed outputs and offsets.
"""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from threading import Event as Flag

from confluent_kafka import KafkaException, Message

from processor.errors import UnavailableError
from processor.formats.catalogue import Registry
from processor.formats.decoder import Decoder
from processor.formats.output import Output
from processor.kafka import clients, errors, group, offsets
from processor.kafka.lookahead import Lookahead
from processor.kafka.messages import split_ends, unpack
from processor.kafka.patience import Patience
from processor.kafka.state_topic import StateTopic
from processor.kafka.topics import Topics
from processor.kafka.transaction import Transactions
from processor.model.ids import Event
from processor.model.model import Model, Snapshot
from processor.model.resume import Known
from processor.opening import Opening
from processor.pipeline import Pipeline
from processor.report import Report
from processor.settings import ServiceSettings

log = logging.getLogger(__name__)

BATCH_RECORDS = 1000  # few enough to stay in the processor's cache
COMMIT_INTERVAL_S = 0.1
MAX_COMMIT_INTERVAL_S = 2.0
CHECKPOINT_BYTES_PER_S = 4 * 2**20  # large models commit less often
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
        while not stop.is_set():
            try:
                with ExitStack() as cleanup:
                    session = _Session(self, cleanup)
                    while not stop.is_set():
                        session.step()
            except KafkaException as failure:
                if errors.will_recur(failure):
                    raise
                log.warning("Going back to the last checkpoint: %s", errors.describe(failure))
                self.report(Report(ready=False))
                time.sleep(RETRY_DELAY_S)


class _Session:
    """One set of clients, and the model that they restored. Any exception ends it."""

    def __init__(self, service: Service, cleanup: ExitStack) -> None:
        self._service = service
        settings, topics = service.settings, service.topics
        self._admin = clients.admin(settings)
        self._check_topics()
        self._transactions = Transactions(settings, topics, service.replica)
        cleanup.callback(self._transactions.close)
        self._transactions.start()
        self._state = cleanup.enter_context(closing(StateTopic(settings, topics.source)))
        self._consumer = clients.group_consumer(settings, group.client_id(settings.recipe))
        cleanup.callback(self._consumer.close)
        cleanup.callback(self._stop_looking_ahead)

        self._lookahead: Lookahead | None = None
        output = Output(settings.carry, settings.labels_in == "headers", topics.output.record_bytes)
        self._decoder = Decoder(settings.recipe, output, service.registry)
        self._patience = Patience(self._decoder)
        self._model = Model(settings.recipe, leads=False)
        self._pipeline = Pipeline(self._model, self._decoder)
        self._paused_by: str | None = None
        self._snapshot: Snapshot | None = None
        self._owned: set[int] = set()
        self._ready = self._rebalanced = self._has_restored = False
        self._consumer.subscribe(
            [settings.input_topic],
            on_assign=lambda *_: self._note_rebalance(ready=True),
            on_revoke=lambda *_: self._note_rebalance(ready=self._ready),
            on_lost=lambda *_: self._note_rebalance(ready=False),
        )

    def step(self) -> None:
        """About one transaction's worth of work."""
        deadline = time.monotonic() + self._commit_interval_s()
        try:
            while (time_left_s := deadline - time.monotonic()) > 0:
                messages = self._consumer.consume(BATCH_RECORDS, time_left_s)
                if self._rebalanced:
                    self._restore()
                    break
                records, _ = split_ends(messages)
                self._warm_up(is_busy=bool(records))
                self._review()
                self._process(records)
        except UnavailableError as cause:
            self._pause(str(cause))
        self._commit()
        if time.monotonic() - self._checked_at > TOPIC_CHECK_INTERVAL_S:
            self._check_topics()

    def _pause(self, cause: str) -> None:
        if cause != self._paused_by:
            log.warning("Paused: %s", cause)
        self._paused_by = cause
        self._commit()
        offsets.rewind(self._consumer, self._model)
        if self._lookahead:  # it has read past what it could not decode
            self._look_ahead()
        time.sleep(RETRY_DELAY_S)

    def _check_topics(self) -> None:
        # Nothing else tells a consumer that its topic was deleted and made again.
        self._service.topics.check_unchanged(self._admin)
        self._checked_at = time.monotonic()

    def _process(self, records: list[Message]) -> None:
        for batch in unpack(records):
            is_held = self._patience.holds(batch, self._model)
            for result in () if is_held else self._pipeline.process(batch):
                self._paused_by = None
                self._transactions.publish(result)
                self._review()
                if (
                    self._transactions.open_for_s > MAX_COMMIT_INTERVAL_S
                ):  # messages of many records
                    self._commit()
            if self._model.shard(batch.partition).next_offset <= batch.offsets[-1]:
                offsets.rewind(self._consumer, self._model)  # the rest waits for the leader
                time.sleep(COMMIT_INTERVAL_S)
                return

    def _commit(self) -> None:
        commit = self._transactions.commit(self._model, self._consumer)
        for event in commit.tally.events if commit else ():
            log.info("%s", event)
        if (self._has_restored and self._state.follow(self._model, self._owned)) or commit:
            self._snapshot = self._model.snapshot()
        lag = offsets.lag(self._consumer, self._model)
        checkpoint_time_s = self._state.checkpoint_time_s
        self._service.report(
            Report(self._ready, self._snapshot, lag, checkpoint_time_s, commit, self._paused_by)
        )

    def _review(self) -> None:
        if self._model.is_review_due:
            self._regenerate(self._model.review)

    def _warm_up(self, is_busy: bool) -> None:
        if lookahead := self._lookahead:
            generation = self._model.generation
            if choice := lookahead.new_choice(generation.layout if generation else None, is_busy):
                self._regenerate(lambda: lookahead.opening.warm_up(self._model, choice))
                self._commit()  # on a first run, compiling the update takes seconds too
            if lookahead.is_done:
                self._stop_looking_ahead()

    def _regenerate(self, change: Callable[[], list[Event]]) -> None:
        self._commit()  # the change may take longer than a transaction can stay open
        events = change()
        self._transactions.publish_generation(self._model.current, events)

    def _note_rebalance(self, ready: bool) -> None:
        # This runs inside consume(), which may still return records from before it.
        self._rebalanced, self._ready = True, ready

    def _restore(self) -> None:
        service, settings = self._service, self._service.settings
        self._rebalanced = False
        self._transactions.abort()
        self._stop_looking_ahead()

        committed = offsets.settled(self._consumer)
        self._owned = set(committed)
        self._model = model = Model(settings.recipe, leads=0 in self._owned)
        self._pipeline = Pipeline(model, self._decoder)
        model.adopt(*self._state.restore(self._admin))
        group.check_can_join(model, self._owned, self._admin, settings.group)
        offsets.reconcile(model, committed, self._admin, settings)
        offsets.rewind(self._consumer, model)
        self._snapshot, self._has_restored = model.snapshot(), True
        log.info("Reading partitions %s of %s", sorted(self._owned), settings.input_topic)

        if model.leads and not model.generation and (known := service.known):
            self._regenerate(lambda: model.resume(known))
        elif model.leads and Opening.may_be_incomplete(model):
            self._look_ahead()

    def _look_ahead(self) -> None:
        self._stop_looking_ahead()
        settings = self._service.settings
        self._lookahead = Lookahead(settings, self._admin, Opening(settings.recipe, self._decoder))

    def _stop_looking_ahead(self) -> None:
        if self._lookahead:
            self._lookahead.close()
        self._lookahead = None

    def _commit_interval_s(self) -> float:
        needed_s = self._transactions.checkpoint_bytes / CHECKPOINT_BYTES_PER_S
        return min(max(COMMIT_INTERVAL_S, needed_s), MAX_COMMIT_INTERVAL_S)
