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

from processor import pipeline
from processor.kafka import clients, errors, group, offsets
from processor.kafka.lookahead import Lookahead, Patience
from processor.kafka.messages import split_ends, unpack
from processor.kafka.state_topic import StateTopic
from processor.kafka.topics import Topics
from processor.kafka.transaction import Transactions
from processor.model.ids import Event
from processor.model.model import Model, Snapshot
from processor.model.resume import Known
from processor.opening import Opening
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
        self._patience = Patience()
        self._model = Model(settings.recipe, leads=False)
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
        while (time_left_s := deadline - time.monotonic()) > 0:
            messages = self._consumer.consume(BATCH_RECORDS, time_left_s)
            if self._rebalanced:
                self._restore()
                break
            records, _ = split_ends(messages)
            self._warm_up(is_busy=bool(records))
            self._review()
            self._process(records)
        self._commit()
        if time.monotonic() - self._checked_at > TOPIC_CHECK_INTERVAL_S:
            self._check_topics()

    def _check_topics(self) -> None:
        # Nothing else tells a consumer that its topic was deleted and made again.
        self._service.topics.check_unchanged(self._admin)
        self._checked_at = time.monotonic()

    def _process(self, records: list[Message]) -> None:
        for consumed in unpack(records, self._service.topics.output):
            batch = consumed.batch
            if pipeline.must_wait(batch, self._model) or self._patience.holds(batch, self._model):
                offsets.rewind(self._consumer, self._model)
                time.sleep(COMMIT_INTERVAL_S)
                return
            for result in pipeline.process(batch, self._model):
                self._transactions.publish(consumed, result)
                self._review()

    def _commit(self) -> None:
        commit = self._transactions.commit(self._model, self._consumer)
        for event in commit.tally.events if commit else ():
            log.info("%s", event)
        if (self._has_restored and self._state.follow(self._model, self._owned)) or commit:
            self._snapshot = self._model.snapshot()
        lag = offsets.lag(self._consumer, self._model)
        checkpoint_time_s = self._state.checkpoint_time_s
        self._service.report(Report(self._ready, self._snapshot, lag, checkpoint_time_s, commit))

    def _review(self) -> None:
        if self._model.is_review_due:
            self._regenerate(self._model.review)

    def _warm_up(self, is_busy: bool) -> None:
        if lookahead := self._lookahead:
            if layout := lookahead.new_layout(self._model.generation, is_busy):
                self._regenerate(lambda: lookahead.opening.warm_up(self._model, layout))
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
        model.adopt(*self._state.restore(self._admin))
        group.check_can_join(model, self._owned, self._admin, settings.group)
        offsets.reconcile(model, committed, self._admin, settings)
        offsets.rewind(self._consumer, model)
        self._snapshot, self._has_restored = model.snapshot(), True
        log.info("Reading partitions %s of %s", sorted(self._owned), settings.input_topic)

        if model.leads and not model.generation and (known := service.known):
            self._regenerate(lambda: model.resume(known))
        elif model.leads and Opening.may_be_incomplete(model):
            self._lookahead = Lookahead(settings, self._admin, service.topics.output)

    def _stop_looking_ahead(self) -> None:
        if self._lookahead:
            self._lookahead.close()
        self._lookahead = None

    def _commit_interval_s(self) -> float:
        needed_s = self._transactions.checkpoint_bytes / CHECKPOINT_BYTES_PER_S
        return min(max(COMMIT_INTERVAL_S, needed_s), MAX_COMMIT_INTERVAL_S)
