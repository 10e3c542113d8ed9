"""librdkafka's in-process broker: the real protocol on loopback, without the guarantees."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

from processor.kafka.clients import TIMEOUT_S
from processor.kafka.topics import Topic, Topics
from processor.settings import ServiceSettings

# It cannot be asked to create or describe topics; they appear on first use, with this many.
PARTITIONS = 4


@contextmanager
def broker() -> Iterator[str]:
    """Yield its address."""
    with Producer({"test.mock.num.brokers": 1, "log_level": 4}) as host:
        [node] = host.list_topics(timeout=TIMEOUT_S).brokers.values()
        yield f"{node.host}:{node.port}"


def topic(name: str) -> Topic:
    return Topic(name, PARTITIONS, config={})


def topics(settings: ServiceSettings) -> Topics:
    return Topics(
        input=topic(settings.input_topic),
        output=topic(settings.output_topic),
        dead_letters=topic(settings.dead_letter_topic),
        events=topic(settings.events_topic),
        state=topic(settings.state_topic),
    )
