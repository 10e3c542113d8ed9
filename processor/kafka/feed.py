"""Send records to the input topic."""

from collections.abc import Iterable

from confluent_kafka import KafkaError, KafkaException, Message

from processor.errors import UserError
from processor.formats.records import Batch
from processor.kafka import clients
from processor.kafka.errors import code_of
from processor.kafka.topics import Topic
from processor.settings import InputSettings


def feed(batches: Iterable[Batch], settings: InputSettings, topic: Topic) -> int:
    """Return how many records the brokers have taken: all of them, or it raises.

    Bad ones go too, so that the service dead-letters them as it would from any producer.
    """
    failures: list[KafkaError] = []

    def note_failure(error: KafkaError, _: Message) -> None:
        failures.append(error)

    options = {
        "on_delivery": note_failure,
        "message.timeout.ms": 60_000,
        "message.max.bytes": topic.record_bytes,
        "queue.buffering.max.kbytes": 64 * 1024,
    }
    producer = clients.producer(settings, options)
    producer.list_topics(topic.name, clients.TIMEOUT_S)
    sent = 0
    try:
        for batch in batches:
            for value in batch.values:
                try:
                    producer.produce(topic.name, value)
                except BufferError:
                    producer.flush()
                    producer.produce(topic.name, value)
                sent += 1
            producer.poll(0)
            if failures:
                break
    except KafkaException as failure:
        if code_of(failure) != KafkaError.MSG_SIZE_TOO_LARGE:
            raise
        raise UserError(
            f"Record {sent} is over the {topic.record_bytes} bytes that {topic.name} takes. "
            "Those before it were sent."
        ) from failure
    finally:
        producer.flush()
    if failures:
        raise UserError(f"Only {sent - len(failures)} records were sent: {failures[0].str()}.")
    return sent
