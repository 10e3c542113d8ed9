"""The transaction loop of the confluent-kafka peers. Its clients are tuned as the service's are."""

import gc
import time

from confluent_kafka import TopicPartition

from processor.kafka import clients
from processor.settings import GroupSettings


def run(brokers, source, target, handle, batch_size, commit_s):
    """Call `handle(messages, produce)` for each batch of partition 0, for ever."""
    settings = GroupSettings(brokers=brokers, input_topic=source, group=target)
    consumer = clients.group_consumer(settings, "peer")
    producer = clients.producer(settings, {"transactional.id": target})
    producer.init_transactions()
    producer.list_topics(target)
    consumer.subscribe([source])
    gc.disable()
    messages = consumer.consume(batch_size, 60)  # a whole batch, for a model to start from
    while True:
        producer.begin_transaction()
        deadline, last = time.monotonic() + commit_s, None
        while time.monotonic() < deadline:
            if messages:
                handle(messages, producer.produce)
                last = messages[-1]
            messages = consumer.consume(batch_size, 0.05)
        if last is not None:
            done = [TopicPartition(source, 0, last.offset() + 1)]
            producer.send_offsets_to_transaction(done, consumer.consumer_group_metadata())
        producer.commit_transaction()
