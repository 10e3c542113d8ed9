"""Which Kafka failures a fresh start can cure, and how the others reach the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import KafkaError, KafkaException

from processor.errors import UserError

_LASTING = {
    KafkaError._INVALID_ARG,
    KafkaError._AUTHENTICATION,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.INVALID_TRANSACTION_TIMEOUT,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INVALID_RECORD,
}


def code_of(failure: KafkaException) -> int:
    error: KafkaError = failure.args[0]
    return error.code()


def describe(failure: KafkaException) -> str:
    error: KafkaError = failure.args[0]
    return error.str()


def will_recur(failure: KafkaException) -> bool:
    return code_of(failure) in _LASTING


@contextmanager
def explained(brokers: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as failure:
        hint = ""
        if code_of(failure) in (KafkaError._TRANSPORT, KafkaError._TIMED_OUT):
            hint = ". Check that it runs, and check --brokers and any security options (-X)"
        raise UserError(f"Kafka at {brokers}: {describe(failure)}{hint}.") from failure
