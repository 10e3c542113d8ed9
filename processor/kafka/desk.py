"""Where an operator reads the stored model, and hands in requests for the leader."""

import secrets
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from processor.drift.monitor import Monitor, Pin
from processor.errors import UserError
from processor.kafka import clients, group, topics
from processor.kafka.errors import explained
from processor.kafka.state_topic import StateTopic
from processor.model.generation import Generation, Receipt
from processor.model.model import Model
from processor.model.steering import Action, Request
from processor.settings import GroupSettings
from processor.state import checkpoint, chunks, requests
from processor.state.drift_log import PIN, DriftLog

# The leader may be in the middle of a long repair.
ANSWER_TIMEOUT_S = 60.0
_CHUNK_BYTES = 2**16


@contextmanager
def open_desk(settings: GroupSettings) -> Iterator["Desk"]:
    with explained(settings.brokers, settings.group):
        if not topics.exists(settings, settings.state_topic):
            raise _no_model(settings)
        with closing(StateTopic(settings)) as state:
            yield Desk(settings, state)


class Desk:
    def __init__(self, settings: GroupSettings, state: StateTopic) -> None:
        self._settings, self._state, self._admin = settings, state, clients.admin(settings)
        self._values = state.restore(self._admin)
        latest, shards, _ = checkpoint.decode(self._values, source=None)
        if not latest:
            raise _no_model(settings)
        self.latest, self.model = latest, Model(latest.recipe)
        self.model.adopt(latest, shards)

    @property
    def history(self) -> dict[int, Generation]:
        return requests.history(self._values)

    @property
    def waiting(self) -> list[Action]:
        stored = requests.numbered(self._values).items()
        return [request.action for number, request in stored if number > self.latest.receipt.number]

    @property
    def is_service_running(self) -> bool:
        return bool(group.members(self._admin, self._settings.group))

    def submit(self, action: Action) -> Generation | None:
        """The generation that the leader made of it, or None if the request is still waiting."""
        last = max(requests.numbered(self._values), default=0)
        self._values, number = self._state.restore(self._admin), last + 1
        if max(requests.numbered(self._values), default=0) > last:
            raise UserError("Another request came meanwhile. See `model history`, and ask again.")
        if len(self.waiting) >= requests.KEPT:
            raise UserError(f"{requests.KEPT} requests are waiting already. Start the service.")
        request = Request(Receipt(number, secrets.token_hex(8)), action)
        self._write(requests.request_name(request), request)
        deadline = time.monotonic() + (ANSWER_TIMEOUT_S if self.is_service_running else 0)
        while True:
            self._values = self._state.restore(self._admin)
            answer = next((g for g in self.history.values() if g.receipt.number >= number), None)
            is_own = answer and answer.receipt.number == number  # or that of a later request
            found = answer if is_own else requests.numbered(self._values).get(number)
            if not found or found.receipt != request.receipt:
                raise UserError("Another request came at the same moment. See `model history`.")
            if answer or time.monotonic() > deadline:
                return answer
            time.sleep(0.1)

    def pin(self) -> Pin:
        """A baseline that is being learned ends now. A complete one is learned afresh."""
        monitor = Monitor(self.model, baseline="off")
        DriftLog(monitor, source=None).adopt(self._values)
        drafts = [lookout.draft.is_complete for lookout in monitor.current.values()]
        # A partition with hardly any records stays incomplete even after a pin.
        is_complete = any(drafts) and (all(drafts) or monitor.is_cut_short)
        pin = Pin(monitor.pin.number + is_complete, 0 if is_complete else self.latest.lineage)
        self._write(PIN, pin)
        return pin

    def _write(self, name: str, part: object) -> None:
        topic, failures = self._settings.state_topic, list[object]()
        # Without the ACL, the producer would fail inside its own callback.
        topics.exists(self._settings, topic, needs=["Write"])
        options = {"on_delivery": lambda error, _: failures.append(error)}
        producer = clients.producer(self._settings, options)
        for key, value in chunks.split(name, checkpoint.encode(part, source=""), _CHUNK_BYTES):
            producer.produce(topic, value, key, 0)
        if producer.flush(clients.TIMEOUT_S) or failures:
            raise UserError(f"{topic} did not take the request: {[*failures, 'no answer'][0]}")


def _no_model(settings: GroupSettings) -> UserError:
    return UserError(
        f"There is no model in {settings.state_topic}. Check --input-topic and --group, and that "
        "`streammeans run` has labelled a record. To start from a file, use `run --model`."
    )
