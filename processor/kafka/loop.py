"""The service: consume, process, publish, and about every 100 ms commit.

Memory is never rolled back. After a failure or a rebalance it is dropped, and the model is
restored from the state topic, which always matches the committed outputs and offsets.
"""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from threading import Event

from confluent_kafka import KafkaException, Message
from confluent_kafka.admin import OffsetSpec

from processor import pipeline
from processor.kafka import clients, errors, offsets
from processor.kafka.lookahead import Lookahead
from processor.kafka.messages import split_ends, unpack
from processor.kafka.state_topic import StateTopic
from processor.kafka.topics import Topics
from processor.kafka.transaction import Transactions
from processor.model.model import Model, Snapshot
from processor.report import Report
from processor.settings import ServiceSettings

log = logging.getLogger(__name__)

BATCH_RECORDS = 1000  # few enough to stay in the processor's cache
COMMIT_INTERVAL_S = 0.1
MAX_COMMIT_INTERVAL_S = 2.0
CHECKPOINT_BYTES_PER_S = 4 * 2**20  # large models commit less often
RETRY_DELAY_S = 1.0


@dataclass(frozen=True)
class Service:
    settings: ServiceSettings
    topics: Topics
    replica: str  # the same after a restart, and never that of another live process
    report: Callable[[Report], None]

    def run(self, stop: Event) -> None:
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
        self._service, self._recipe = service, service.settings.recipe
        settings, topics = service.settings, service.topics
        self._admin = clients.admin(settings)
        self._transactions = Transactions(settings, topics, service.replica)
        cleanup.callback(self._transactions.close)
        self._transactions.start()
        self._state = cleanup.enter_context(closing(StateTopic(settings, topics.source)))
        self._consumer = cleanup.enter_context(closing(clients.group_consumer(settings)))
        cleanup.callback(self._stop_looking_ahead)

        self._lookahead: Lookahead | None = None
        self._model = Model()
        self._snapshot: Snapshot | None = None
        self._owned: set[int] = set()
        self._ready = self._rebalanced = False
        self._consumer.subscribe(
            [settings.input_topic],
            on_assign=lambda *_: self._note_rebalance(ready=True),
            on_revoke=lambda *_: self._note_rebalance(ready=self._ready),
            on_lost=lambda *_: self._note_rebalance(ready=False),
        )

    def step(self) -> None:
        """One transaction's worth of work."""
        deadline = time.monotonic() + self._commit_interval_s()
        while (time_left_s := deadline - time.monotonic()) > 0:
            messages = self._consumer.consume(BATCH_RECORDS, time_left_s)
            if self._rebalanced:
                self._restore()
                break
            records, _ = split_ends(messages)
            self._warm_up(is_busy=bool(records))
            if not self._process(records):
                offsets.rewind(self._consumer, self._model)
                time.sleep(COMMIT_INTERVAL_S)
        self._commit()

    def _process(self, records: list[Message]) -> bool:
        """Say whether all were handled. Until there is a generation, good ones must wait."""
        for consumed in unpack(records, self._service.topics.output):
            result = pipeline.process(consumed.batch, self._model, self._recipe)
            if result is None:
                return False
            self._transactions.publish(consumed, result)
        return True

    def _commit(self) -> None:
        commit = self._transactions.commit(self._model, self._consumer)
        if self._state.follow(self._model, self._owned) or commit:
            self._snapshot = self._model.snapshot()
        lag = offsets.lag(self._consumer, self._model)
        checkpoint_time_s = self._state.checkpoint_time_s
        self._service.report(Report(self._ready, self._snapshot, lag, checkpoint_time_s, commit))

    def _warm_up(self, is_busy: bool) -> None:
        if self._lookahead and self._lookahead.has_enough(self._model.generation, is_busy):
            self._commit()  # what follows may outlast a transaction's time-out
            generation = self._lookahead.make_generation(self._model.generation)
            self._model.adopt(generation)
            self._transactions.publish_generation(generation)
            if not generation.provisional:
                self._stop_looking_ahead()

    def _note_rebalance(self, ready: bool) -> None:
        # This runs inside consume(), which may still return records from before it.
        self._rebalanced, self._ready = True, ready

    def _restore(self) -> None:
        settings = self._service.settings
        self._rebalanced = False
        self._transactions.abort()
        self._stop_looking_ahead()

        committed = offsets.settled(self._consumer)
        self._owned = set(committed)
        self._model = self._state.restore(self._admin)
        generation = self._model.generation
        if generation:
            self._recipe.check_matches(generation.recipe)
        starts = offsets.look_up(
            self._admin, settings.input_topic, committed, OffsetSpec.earliest()
        )
        offsets.reconcile(self._model, committed, starts, settings)
        offsets.rewind(self._consumer, self._model)
        self._snapshot = self._model.snapshot()
        log.info("Reading partitions %s of %s", sorted(self._owned), settings.input_topic)

        is_leader = 0 in self._owned
        if is_leader and (generation is None or generation.provisional):
            self._lookahead = Lookahead(settings, self._admin, self._service.topics.output)

    def _stop_looking_ahead(self) -> None:
        if self._lookahead:
            self._lookahead.close()
        self._lookahead = None

    def _commit_interval_s(self) -> float:
        needed_s = self._transactions.checkpoint_bytes / CHECKPOINT_BYTES_PER_S
        return min(max(COMMIT_INTERVAL_S, needed_s), MAX_COMMIT_INTERVAL_S)
