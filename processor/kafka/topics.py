"""Find or create the service's topics, and learn what each will accept."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AclOperation, AdminClient, ConfigResource, NewTopic, ResourceType

from processor.errors import UserError
from processor.kafka.asking import ask
from processor.kafka.clients import TIMEOUT_S
from processor.kafka.connection import reach
from processor.kafka.errors import code_of, missing_acl
from processor.settings import InputSettings, ServiceSettings

log = logging.getLogger(__name__)

# What Kafka 4 does unless told otherwise; assumed where we may not read a topic's settings.
_KAFKA_DEFAULTS = {
    "max.message.bytes": "1048588",
    "message.timestamp.before.max.ms": str(2**63 - 1),
    "message.timestamp.after.max.ms": "3600000",
    "message.timestamp.difference.max.ms": str(2**63 - 1),  # Kafka 3's limit on both sides
}
# Room for the framing of a record and of its batch.
_FRAMING_BYTES = 512
# A dead letter is larger than its input, which may also have been compressed.
_DEAD_LETTER_BYTES = 8 * 2**20
# Restore reads the uncompacted last segment. This is the least that managed services allow.
_STATE_SEGMENT_BYTES = 50 * 2**20
# One broker may not have heard of a new topic yet.
_LOOKS_FOR_A_MISSING_TOPIC = 10


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int
    config: Mapping[str, str]
    id: str | None = None  # changes if the topic is made again
    copies: int = 1  # its replication factor

    def setting(self, name: str) -> int:
        return int(self.config.get(name, _KAFKA_DEFAULTS[name]))

    @property
    def record_bytes(self) -> int:
        """The most that a record's key, value and headers may take together."""
        return self.setting("max.message.bytes") - _FRAMING_BYTES

    @property
    def retention_ms(self) -> int:
        """-1 if it has no limit, or none that we may read."""
        expires = "delete" in self.config.get("cleanup.policy", "")
        return int(self.config.get("retention.ms", -1)) if expires else -1

    def timestamp_limit_ms(self, side: str) -> int:
        """How far "before" or "after" the present a timestamp may be."""
        return min(
            self.setting(f"message.timestamp.{each}.max.ms") for each in (side, "difference")
        )

    def check_unchanged(self, admin: AdminClient) -> None:
        """Nothing else tells a client that its topic was deleted and made again. Blocks."""
        if self.id is None:
            return
        for _ in range(_LOOKS_FOR_A_MISSING_TOPIC):
            if found := _describe(admin, self.name):
                break
            time.sleep(0.1)
        if not found or found.id != self.id:
            raise UserError(f"The topic {self.name} was deleted while the service ran.")


@dataclass(frozen=True)
class Topics:
    input: Topic
    output: Topic
    dead_letters: Topic
    events: Topic
    state: Topic

    @property
    def source(self) -> str:
        """What a checkpoint's offsets refer to."""
        return f"{self.input.name} (id {self.input.id})"

    def check_unchanged(self, admin: AdminClient) -> None:
        for topic in (self.input, self.output, self.dead_letters, self.events, self.state):
            topic.check_unchanged(admin)


def prepare(settings: ServiceSettings) -> Topics:
    """Create the topics that are missing, other than the input."""
    admin = reach(settings)
    _check_access(admin, settings.input_topic, "Read")
    source = _find(admin, settings.input_topic)
    if source is None:
        raise UserError(
            f"The input topic {settings.input_topic} does not exist on {settings.brokers}. "
            "Check --input-topic, or create it, for instance with `streammeans feed FILE`."
        )
    # Outputs keep their inputs' timestamps, so a shorter retention would delete them on arrival.
    retention = {"retention.ms": str(source.retention_ms)}
    roomy = {"max.message.bytes": str(_DEAD_LETTER_BYTES)}
    compacted = {"cleanup.policy": "compact", "segment.bytes": str(_STATE_SEGMENT_BYTES)}

    def own(name: str, partitions: int, config: dict[str, str], *needs: str) -> Topic:
        # A broker's default is often one copy, even where the input has three.
        copies = source.copies if source.copies > 1 else -1
        return _ensure(admin, NewTopic(name, partitions, copies, config=config), "Write", *needs)

    state = own(settings.state_topic, 1, compacted, "Read")
    if not state.config:
        log.warning(
            "Without DescribeConfigs on %s, nothing checks that it is compacted", state.name
        )
    if state.config.get("cleanup.policy", "compact") != "compact":
        raise UserError(
            f"The model would expire from {state.name}, whose cleanup.policy is not compact. "
            f"Run: kafka-configs.sh --bootstrap-server {settings.brokers} --alter "
            f"--topic {state.name} --add-config cleanup.policy=compact"
        )
    output = own(settings.output_topic, source.partitions, retention)
    if output.retention_ms > 0 and not 0 < source.retention_ms <= output.retention_ms:
        log.warning(
            "%s keeps less time than the input, so a backlog's outputs may expire at once",
            output.name,
        )
    return Topics(
        input=source,
        output=output,
        dead_letters=own(settings.dead_letter_topic, 1, retention | roomy),
        events=own(settings.events_topic, 1, {}),
        state=state,
    )


def ensure_input(settings: InputSettings) -> Topic:
    return _ensure(reach(settings), NewTopic(settings.input_topic), "Write")


def exists(settings: InputSettings, name: str, needs: Sequence[str] = ("Read",)) -> bool:
    """Raises if the brokers cannot be reached, or would refuse one of these operations."""
    return _check_access(reach(settings), name, *needs)


def _check_access(admin: AdminClient, name: str, *needs: str) -> bool:
    """Says whether it exists. Unasked, a missing ACL might show only at the first dead letter."""
    try:
        described = _description(admin, name, with_operations=True)
    except KafkaException as failure:
        if code_of(failure) != KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise
        raise missing_acl(f"{' and '.join(needs)} on the topic {name}") from failure
    allowed = (described and described.authorized_operations) or ()
    # It has just been described, so a list without that is from a broker that keeps none.
    if AclOperation.DESCRIBE in allowed and AclOperation.ALL not in allowed:
        for operation in needs:
            if AclOperation[operation.upper()] not in allowed:
                raise missing_acl(f"{operation} on the topic {name}")
    return described is not None


def _ensure(admin: AdminClient, wanted: NewTopic, *needs: str) -> Topic:
    name = wanted.topic
    topic = _find(admin, name) if _check_access(admin, name, *needs) else None
    if topic is None:
        topic = _create(admin, wanted)
        _check_access(admin, name, *needs)
    return topic


def _create(admin: AdminClient, wanted: NewTopic) -> Topic:
    name = wanted.topic
    try:
        admin.create_topics([wanted], request_timeout=TIMEOUT_S)[name].result()
        log.info("Created the topic %s", name)
    except KafkaException as failure:
        if code_of(failure) == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise missing_acl(f"Create on the topic {name}, unless that is made first") from failure
        is_refused = code_of(failure) in (KafkaError.INVALID_CONFIG, KafkaError.POLICY_VIOLATION)
        # Some managed services choose the segments' size themselves.
        if is_refused and wanted.config and wanted.config.pop("segment.bytes", None):
            return _create(admin, wanted)
        if code_of(failure) != KafkaError.TOPIC_ALREADY_EXISTS:
            raise
    deadline = time.monotonic() + TIMEOUT_S
    while time.monotonic() < deadline:
        if topic := _find(admin, name):
            return topic
        time.sleep(0.05)
    raise UserError(f"The topic {name} was created, but the brokers do not show it.")


def _find(admin: AdminClient, name: str) -> Topic | None:
    topic = _describe(admin, name)
    if topic is None:
        return None
    resource = ConfigResource(ResourceType.TOPIC, name)

    def request(timeout_s: float) -> Any:
        return admin.describe_configs([resource], request_timeout=timeout_s)[resource].result()

    try:
        entries = ask(admin, name, request)
    except KafkaException as failure:
        if code_of(failure) == KafkaError.UNKNOWN_TOPIC_OR_PART:  # on a broker that lags
            return None
        if code_of(failure) == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            return topic
        raise
    config = {key: entry.value for key, entry in entries.items() if entry.value is not None}
    return replace(topic, config=config)


def _describe(admin: AdminClient, name: str) -> Topic | None:
    """The topic without its configuration."""
    described = _description(admin, name)
    if not described:
        return None
    copies = len(described.partitions[0].replicas) if described.partitions else 1
    return Topic(name, len(described.partitions), {}, str(described.topic_id), copies)


def _description(admin: AdminClient, name: str, with_operations: bool = False) -> Any:
    def request(timeout_s: float) -> Any:
        answers = admin.describe_topics(
            TopicCollection([name]),
            request_timeout=timeout_s,
            include_authorized_operations=with_operations,
        )
        return answers[name].result()

    try:
        return ask(admin, name, request)
    except KafkaException as failure:
        if code_of(failure) != KafkaError.UNKNOWN_TOPIC_OR_PART:
            raise
        return None
    finally:
        admin.poll(0)  # passes on the client's log, which says why a connection failed
