"""Kafka clients, configured for exactly-once and for speed."""

import logging
import re
from contextlib import suppress
from functools import partial
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from processor.errors import UserError
from processor.kafka import msk
from processor.kafka.threads import in_background
from processor.settings import GroupSettings, InputSettings
from processor.settings.client_options import TRANSACTION_TIMEOUT

log = logging.getLogger("librdkafka")
# -X options go to every client, and each would warn about those meant for another. A coordinator
# that is loading is waited for.
_HARMLESS = re.compile("CONFWARN|Coordinator load in progress")
log.addFilter(lambda record: not _HARMLESS.search(record.getMessage()))

TIMEOUT_S = 10.0
# For one of several tries: ample for a distant broker, and short for one that is gone.
ATTEMPT_S = 2.0

# Exactly-once rests on these, so -X cannot change them.
_CONSUMER_RULES = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "isolation.level": "read_committed",
    "auto.offset.reset": "earliest",
}
_PRODUCER_RULES = {"enable.idempotence": True, "acks": "all"}

_FETCH_DEFAULTS = {
    # This bounds a fetch too. In memory, small records take several times their size.
    "queued.max.messages.kbytes": 8192,
    "fetch.queue.backoff.ms": 5,
}
_CONSUMER_DEFAULTS = _FETCH_DEFAULTS | {
    "session.timeout.ms": 10_000,
    "heartbeat.interval.ms": 1000,
    "topic.metadata.refresh.interval.ms": 10_000,  # so that added partitions are noticed
    # A short queue that is refilled at once stays in the processor's cache.
    "queued.min.messages": 10_000,
    "fetch.wait.max.ms": 100,
}
_PRODUCER_DEFAULTS = {
    "delivery.report.only.error": True,
    # Callers bound the queue by flushing or committing.
    "queue.buffering.max.messages": 0,
    "partitioner": "murmur2_random",
}


class _Producer(Producer):
    def send_offsets_to_transaction(
        self, positions: list[TopicPartition], group_metadata: Any, timeout: float = TIMEOUT_S
    ) -> None:
        """librdkafka ignores this call's time-out, and hangs if the coordinator has left.

        The abandoned call keeps this producer until the state of any broker changes. The next one
        looks the coordinator up afresh, so they do not pile up.
        """
        send = partial(super().send_offsets_to_transaction, positions, group_metadata, timeout)
        try:
            in_background(send).result(timeout)
        except TimeoutError:
            reason = "The group's coordinator did not take the offsets"
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT, reason)) from None


class _Consumer(Consumer):
    def close(self) -> None:
        """Does not wait for a broker that hangs: the group drops a silent member anyway."""
        with suppress(TimeoutError):
            in_background(super().close).result(ATTEMPT_S)


def uses_new_protocol(settings: InputSettings) -> bool:
    return str(settings.kafka.get("group.protocol")).lower() == "consumer"


def admin(settings: InputSettings, options: dict[str, Any] | None = None) -> AdminClient:
    return AdminClient(_config(settings, {"allow.auto.create.topics": False} | (options or {})))


def group_consumer(settings: GroupSettings, client_id: str) -> Consumer:
    defaults = _CONSUMER_DEFAULTS | _CONSUMER_RULES | {"group.id": settings.group}
    if uses_new_protocol(settings):
        # Under the new protocol these belong to the broker.
        del defaults["session.timeout.ms"], defaults["heartbeat.interval.ms"]
    # Replicas compare their model settings by this id, so -X client.id is for the other clients.
    return _Consumer(_config(settings, defaults) | {"client.id": client_id})


def reader(settings: GroupSettings) -> Consumer:
    """A consumer for assign(): it joins no group, and reports the end of each partition."""
    own = {"group.id": settings.group, "enable.partition.eof": True}
    return _Consumer(_config(settings, _FETCH_DEFAULTS | _CONSUMER_RULES | own))


def producer(
    settings: InputSettings, options: dict[str, Any], time_limit_ms: int | None = None
) -> Producer:
    config = _config(settings, _PRODUCER_DEFAULTS | _PRODUCER_RULES | options)
    if time_limit_ms:  # it has grown from any that -X gave
        config[TRANSACTION_TIMEOUT] = time_limit_ms
    return _Producer(config)


def _config(settings: InputSettings, defaults: dict[str, Any]) -> dict[str, Any]:
    common = {"bootstrap.servers": settings.brokers, "client.id": "streammeans", "logger": log}
    secure = [name for name in settings.kafka if name.startswith(("sasl.", "ssl."))]
    if settings.msk_region:
        common |= msk.options(settings.msk_region)
    elif secure and "security.protocol" not in settings.kafka:
        raise UserError(
            f"Without security.protocol, {secure[0]} would do nothing and the connection would "
            "be plain. Add -X security.protocol=sasl_ssl, or ssl."
        )
    if "debug" in settings.kafka:
        log.setLevel(logging.DEBUG)
    return common | defaults | settings.kafka
