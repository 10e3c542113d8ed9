"""Where in the input a model begins. The leader decides it once, for all partitions."""

from datetime import datetime

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from processor.kafka import offsets
from processor.kafka.clients import TIMEOUT_S
from processor.kafka.topics import Topic


def find(
    start_at: datetime | str, topic: Topic, admin: AdminClient, consumer: Consumer
) -> dict[int, int]:
    """For a time, each partition's first record from then on. Otherwise, or with none, its end."""
    partitions = range(topic.partitions)
    found = offsets.look_up(admin, topic.name, partitions, OffsetSpec.latest(), committed_only=True)
    if isinstance(start_at, datetime):
        time_ms = max(0, round(start_at.timestamp() * 1000))
        asked = [TopicPartition(topic.name, partition, time_ms) for partition in partitions]
        for place in consumer.offsets_for_times(asked, TIMEOUT_S):
            if place.error:
                raise KafkaException(place.error)
            if place.offset >= 0:
                found[place.partition] = place.offset
    return found
