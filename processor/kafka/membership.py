"""A replica's place in its group, and how it keeps that through slow work."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import Event as Flag
from typing import Any, TypeVar

from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from processor.kafka import clients, group
from processor.kafka.clients import TIMEOUT_S
from processor.kafka.messages import split_ends
from processor.kafka.threads import in_background
from processor.settings import ServiceSettings

ATTEND_INTERVAL_S = 0.25
ROLL_CALL_INTERVAL_S = 0.5

T = TypeVar("T")


class InterruptedWorkError(Exception):
    """The work in hand is void: the partitions have changed, or the service is to stop."""


class Membership:
    def __init__(self, settings: ServiceSettings, admin: AdminClient, stop: Flag) -> None:
        self._settings, self._admin, self._stop = settings, admin, stop
        self.is_member = self._has_changed = False
        self._roll_call: Future[Any] | None = None
        self._attended_at = self._called_roll_at = time.monotonic()
        client_id = group.client_id(settings.recipe, settings.frozen)
        self.consumer = clients.group_consumer(settings, client_id)
        self.consumer.subscribe(
            [settings.input_topic],
            on_assign=lambda *_: self._note_change(is_member=True),
            on_revoke=lambda *_: self._note_change(is_member=self.is_member),
            on_lost=lambda *_: self._note_change(is_member=False),
        )

    def take_change(self) -> bool:
        """Ask after each consume(). If true, drop what that returned, and restore."""
        if not self.is_member and clients.uses_new_protocol(self._settings):
            self._call_roll()
        has_changed, self._has_changed = self._has_changed, False
        self._attended_at = time.monotonic()
        return has_changed

    def attend(self) -> None:
        """Call this often while waiting. Raises if the wait has lost its point."""
        self._answer_group()
        if self._has_changed or self._stop.is_set():
            raise InterruptedWorkError

    def outlast(self, work: Callable[[], T]) -> T:
        """Do work of any length, which a rebalance voids and a stop does not wait for."""
        outcome = in_background(work)
        # A rebalance does not end the wait, or void work could pile up.
        while not wait([outcome], ATTEND_INTERVAL_S).done and not self._stop.is_set():
            self._answer_group()
        if self._has_changed or not outcome.done():
            raise InterruptedWorkError
        return outcome.result()

    def close(self) -> None:
        # An assignment that is still waiting would deadlock close(), with the GIL held.
        with suppress(KafkaException):
            self.consumer.unsubscribe()
            self.consumer.consume(1, 0)
        self.consumer.close()

    def _note_change(self, is_member: bool) -> None:
        # This runs inside consume(), which may still return records from before it.
        self._has_changed, self.is_member = True, is_member

    def _answer_group(self) -> None:
        """A consumer that is not polled holds up every rebalance, and in the end is expelled."""
        if time.monotonic() - self._attended_at < ATTEND_INTERVAL_S:
            return
        self._attended_at = time.monotonic()
        record: Any
        for record in split_ends(self.consumer.consume(1, 0))[0]:
            if not self._has_changed:  # put it back
                self.consumer.seek(
                    TopicPartition(record.topic(), record.partition(), record.offset())
                )

    def _call_roll(self) -> None:
        """The new protocol tells a member nothing until it gets a partition. Does not block."""
        name, answer = self._settings.group, self._roll_call
        if answer is None and time.monotonic() - self._called_roll_at > ROLL_CALL_INTERVAL_S:
            answers = self._admin.describe_consumer_groups([name], request_timeout=TIMEOUT_S)
            self._roll_call = answers[name]
        elif answer is not None and answer.done():
            self._roll_call, self._called_roll_at = None, time.monotonic()
            members = [] if answer.exception() else answer.result().members
            if self.consumer.memberid() in {member.member_id for member in members}:
                self._note_change(is_member=True)
