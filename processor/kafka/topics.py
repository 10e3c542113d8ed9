"""Find or create the service's topics, and learn what each will accept."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, ResourceType

from processor.errors import UserError
from processor.kafka import clients
from processor.kafka.clients import TIMEOUT_S
from processor.kafka.errors import code_of
from processor.settings import InputSettings, ServiceSettings

log = logging.getLogger(__name__)

# What Kafka 4 does unless told otherwise; assumed where we may not read a topic's settings.
_KAFKA_DEFAULTS = {
    "max.message.bytes": "1048588",
    "message.timestamp.before.max.ms": str(2**63 - 1),
    "message.timestamp.after.max.ms": "3600000",
}
# Room for the framing of a record and of its batch.
_FRAMING_BYTES = 512
# A dead letter is larger than its input, which may also have been compressed.
_DEAD_LETTER_BYTES = 8 * 2**20
# Restore reads the uncompacted last segment. This is the least that managed services allow.
_STATE_SEGMENT_BYTES = 50 * 2**20


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int
    config: Mapping[str, str]

    def setting(self, name: str) -> int:
        return int(self.config.get(name, _KAFKA_DEFAULTS[name]))

    @property
    def record_bytes(self) -> int:
        """The most that a record's key, value and headers may take together."""
        return self.setting("max.message.bytes") - _FRAMING_BYTES


@dataclass(frozen=True)
class Topics:
    source: str  # the input's name and id; the id changes if the topic is made again
    output: Topic
    dead_letters: Topic
    events: Topic
    state: Topic


def prepare(settings: ServiceSettings) -> Topics:
    """Create the topics that are missing, other than the input."""
    admin = clients.admin(settings)
    source = _find(admin, settings.input_topic)
    if source is None:
        raise UserError(
            f"The input topic {settings.input_topic} does not exist on {settings.brokers}. "
            "Check --input-topic, or create it, for instance with `streammeans feed FILE`."
        )
    # Outputs keep their inputs' timestamps, so a shorter retention would delete them on arrival.
    retention = {name: value for name, value in source.config.items() if name == "retention.ms"}
    if source.config.get("cleanup.policy") == "compact":
        retention = {"retention.ms": "-1"}
    roomy = {"max.message.bytes": str(_DEAD_LETTER_BYTES)}
    compacted = {"cleanup.policy": "compact", "segment.bytes": str(_STATE_SEGMENT_BYTES)}

    state = _ensure(admin, settings.state_topic, 1, compacted)
    if state.config.get("cleanup.policy", "compact") != "compact":
        raise UserError(
            f"The model would expire from {state.name}, whose cleanup.policy is not compact. "
            f"Run: kafka-configs.sh --bootstrap-server {settings.brokers} --alter "
            f"--topic {state.name} --add-config cleanup.policy=compact"
        )
    described = admin.describe_topics(TopicCollection([source.name]), request_timeout=TIMEOUT_S)
    return Topics(
        source=f"{source.name} (id {described[source.name].result().topic_id})",
        output=_ensure(admin, settings.output_topic, source.partitions, retention),
        dead_letters=_ensure(admin, settings.dead_letter_topic, 1, retention | roomy),
        events=_ensure(admin, settings.events_topic, 1, {}),
        state=state,
    )


def ensure_input(settings: InputSettings) -> Topic:
    return _ensure(clients.admin(settings), settings.input_topic, partitions=-1, config={})


def exists(settings: InputSettings, name: str) -> bool:
    return _find(clients.admin(settings), name) is not None


def _ensure(admin: AdminClient, name: str, partitions: int, config: dict[str, str]) -> Topic:
    if topic := _find(admin, name):
        return topic
    try:
        request = NewTopic(name, partitions, config=config)
        admin.create_topics([request], request_timeout=TIMEOUT_S)[name].result()
        log.info("Created the topic %s", name)
    except KafkaException as failure:
        if code_of(failure) != KafkaError.TOPIC_ALREADY_EXISTS:
            raise
    deadline = time.monotonic() + TIMEOUT_S
    while time.monotonic() < deadline:
        if topic := _find(admin, name):
            return topic
        time.sleep(0.05)
    raise UserError(f"The topic {name} was created, but the brokers do not show it.")


def _find(admin: AdminClient, name: str) -> Topic | None:
    # Unlike list_topics(name), this never makes a broker create the topic with its defaults.
    described = admin.describe_topics(TopicCollection([name]), request_timeout=TIMEOUT_S)
    try:
        partitions = len(described[name].result().partitions)
        return Topic(name, partitions, _read_config(admin, name))
    except KafkaException as failure:
        if code_of(failure) != KafkaError.UNKNOWN_TOPIC_OR_PART:
            raise
        return None
    finally:
        admin.poll(0)  # passes on the client's log, which says why a connection failed


def _read_config(admin: AdminClient, name: str) -> dict[str, str]:
    resource = ConfigResource(ResourceType.TOPIC, name)
    try:
        entries = admin.describe_configs([resource], request_timeout=TIMEOUT_S)[resource].result()
    except KafkaException as failure:
        if code_of(failure) != KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise
        return {}
    return {key: entry.value for key, entry in entries.items() if entry.value is not None}
