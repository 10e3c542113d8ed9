"""Admin requests that get past a broker which has gone."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from processor.kafka.clients import ATTEMPT_S, TIMEOUT_S
from processor.kafka.errors import code_of

_WRONG_BROKER = {
    KafkaError._TIMED_OUT,
    KafkaError._TRANSPORT,
    KafkaError._DESTROY_BROKER,
    KafkaError._NOENT,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.OFFSET_NOT_AVAILABLE,
}

T = TypeVar("T")


def ask(admin: AdminClient, topic: str, request: Callable[[float], T]) -> T:
    """Repeat a request about a topic for up to TIMEOUT_S. It is given each attempt's time-out.

    Left alone, the client would spend all that time on the broker that it last heard of.
    """
    deadline = time.monotonic() + TIMEOUT_S
    while True:
        try:
            return request(ATTEMPT_S)
        except KafkaException as failure:
            if code_of(failure) not in _WRONG_BROKER or time.monotonic() > deadline:
                raise
        time.sleep(0.05)
        with suppress(KafkaException):
            admin.list_topics(topic, ATTEMPT_S)
