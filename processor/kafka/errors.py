"""Which Kafka failures a fresh start can cure, and how the others reach the user."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import KafkaError, KafkaException

from processor.errors import UserError
from processor.settings.client_options import USUAL
from processor.settings.spelling import suggestion

# A connection's renewal can fail though the credentials are good, as when two come within a second.
_SIGN_IN = {KafkaError._AUTHENTICATION, KafkaError.SASL_AUTHENTICATION_FAILED}
_LASTING = {
    KafkaError._INVALID_ARG,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.INVALID_TRANSACTION_TIMEOUT,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INVALID_RECORD,
}

# Kafka's refusals do not say what was asked for.
_NEEDS = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED: "Read or Write on one of its topics",
    KafkaError.GROUP_AUTHORIZATION_FAILED: "Read on the group {group} (Describe, if not `run`)",
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: (
        "Write on the transactional ids that start with {group}-"
    ),
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: "Write on the topic that it writes",
}


def code_of(failure: KafkaException) -> int:
    error: KafkaError = failure.args[0]
    return error.code()


def describe(failure: KafkaException) -> str:
    error: KafkaError = failure.args[0]
    return error.str()


def will_recur(failure: KafkaException, has_signed_in: bool = False) -> bool:
    return code_of(failure) in (_LASTING if has_signed_in else _LASTING | _SIGN_IN)


def missing_acl(needed: str) -> UserError:
    return UserError(f"An ACL is missing: this Kafka user needs {needed}. See docs/security.md.")


@contextmanager
def explained(brokers: str, group: str = "<group>") -> Iterator[None]:
    try:
        yield
    except KafkaException as failure:
        code, reason = code_of(failure), describe(failure).rstrip(".")
        if code in _NEEDS:
            raise missing_acl(_NEEDS[code].format(group=group)) from failure
        if code == KafkaError._INVALID_ARG:
            raise UserError(_about_an_option(reason)) from None
        hint = ""
        if code in (KafkaError._TRANSPORT, KafkaError._TIMED_OUT):
            hint = ". Check that it runs, and check --brokers and any security options (-X)"
        raise UserError(f"Kafka at {brokers}: {reason}{hint}.") from failure


def _about_an_option(reason: str) -> str:
    if unknown := re.fullmatch(r'No such configuration property: "(.*)"', reason):
        reason += suggestion(unknown[1], USUAL)
    if "No provider for SASL mechanism GSSAPI" in reason:  # the default
        return "Set sasl.mechanism to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER."
    # It may be a secret that was put in the wrong place.
    reason = re.sub(r'(?s)(Invalid|Unsupported) value ".*?("(?= for| not)|$)', r"\1 value", reason)
    reason = re.sub(r"(?s)Unsupported SASL mechanism: .*", "Unsupported sasl.mechanism", reason)
    return f"{reason}. Check -X, STREAMMEANS_KAFKA_*, the files in --secrets and the [kafka] table."
