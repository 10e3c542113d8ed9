"""The Kafka client's own limit: a transactional loop that only copies records.

It keeps what the service keeps (key, timestamp, headers), and has the same client tuning.
Usage: python -m benchmarks.copy_loop BROKERS INPUT OUTPUT
"""

import gc
import sys
import time

from confluent_kafka import TopicPartition

from processor.kafka import clients
from processor.settings import GroupSettings


def copy(brokers, source, target):
    settings = GroupSettings(brokers=brokers, input_topic=source, group=target)
    consumer = clients.group_consumer(settings, "copy")
    producer = clients.producer(settings, {"transactional.id": target})
    producer.init_transactions()
    producer.list_topics(target)
    consumer.subscribe([source])
    produce = producer.produce
    gc.disable()
    while True:
        producer.begin_transaction()
        deadline, last = time.monotonic() + 0.1, None
        while (time_left_s := deadline - time.monotonic()) > 0:
            for last in consumer.consume(1000, time_left_s):
                stamp = last.timestamp()[1]
                produce(target, last.value(), last.key(), 0, None, None, stamp, last.headers())
        if last is not None:
            done = [TopicPartition(source, 0, last.offset() + 1)]
            producer.send_offsets_to_transaction(done, consumer.consumer_group_metadata())
        producer.commit_transaction()


if __name__ == "__main__":
    copy(*sys.argv[1:])
