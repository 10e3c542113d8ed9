"""What a read_committed consumer finds in a service's topics.

Neither this nor the checker imports the product: even the checkpoint is read afresh here.
"""

import json
import time
import zlib
from array import array
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field

import msgspec
import numpy as np
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec

STALL_TIMEOUT_S = 60
CHUNK_PREFIX_BYTES = 8


@dataclass
class Partition:
    """All that concerns one input partition. Tables have a row a record, in their topic's order."""

    inputs: np.ndarray  # offset, digest; without tombstones
    outputs: np.ndarray  # offset, digest, cluster, generation
    dead_letters: np.ndarray  # offset, digest
    end: int  # one past its last record
    stored_offset: int = 0
    stored_counts: list[int] = field(default_factory=list)  # by id


@dataclass
class Evidence:
    partitions: dict[int, Partition]
    events: list[dict]


class _Output(msgspec.Struct):
    cluster: int
    generation: int
    partition: int
    offset: int
    input: msgspec.Raw


def gather(brokers, input_topic, group):
    inputs, outputs, letters = (defaultdict(lambda: array("q")) for _ in range(3))
    ends, decode = defaultdict(int), msgspec.json.Decoder(_Output).decode
    for record in _read(brokers, input_topic):
        ends[record.partition()] = record.offset() + 1
        if record.value() is not None:
            inputs[record.partition()].extend((record.offset(), _digest(record, record.value())))
    for record in _read(brokers, f"{group}.clusters"):
        output = decode(record.value())
        outputs[output.partition].extend(
            (output.offset, _digest(record, output.input), output.cluster, output.generation)
        )
    for record in _read(brokers, f"{group}.dead-letters"):
        notes = dict(record.headers())
        letters[int(notes["streammeans.partition"])].extend(
            (int(notes["streammeans.offset"]), _digest(record, record.value()))
        )
    stored = read_shards(brokers, group)
    partitions = {
        number: Partition(
            np.array(inputs[number]).reshape(-1, 2),
            np.array(outputs[number]).reshape(-1, 4),
            np.array(letters[number]).reshape(-1, 2),
            ends[number],
            *stored.get(number, ()),
        )
        for number in sorted({*ends, *outputs, *letters, *stored})
    }
    events = [json.loads(record.value()) for record in _read(brokers, f"{group}.events")]
    return Evidence(partitions, events)


def read_shards(brokers, group):
    """Each partition's stored next offset and counts."""
    chunks = defaultdict(dict)
    for record in _read(brokers, f"{group}.state"):
        if record.key().startswith(b"shard/"):
            partition, index = map(int, record.key().removeprefix(b"shard/").split(b"#"))
            if index == 0:
                chunks[partition].clear()
            chunks[partition][index] = record.value()[CHUNK_PREFIX_BYTES:]
    shards = {}
    for partition, parts in chunks.items():
        shard = msgspec.msgpack.decode(b"".join(parts.values()))["body"]
        dtype, _, data = shard["counts"]
        shards[partition] = shard["next_offset"], np.frombuffer(data, dtype).tolist()
    return shards


def _digest(record, value):
    return zlib.crc32(value, zlib.crc32(record.key() or b""))


def _read(brokers, topic):
    """Every committed record, waiting for transactions that are open now."""
    config = {"bootstrap.servers": brokers, "log_level": 2}
    admin = AdminClient(config)
    numbers = admin.list_topics(topic, STALL_TIMEOUT_S).topics[topic].partitions
    answers = admin.list_offsets(
        {TopicPartition(topic, number): OffsetSpec.latest() for number in numbers},
        isolation_level=IsolationLevel.READ_UNCOMMITTED,
    )
    unread = {place.partition: answer.result().offset for place, answer in answers.items()}
    assert min(unread.values()) >= 0, f"a leader of {topic} did not answer"
    options = {
        "group.id": "checker",
        "isolation.level": "read_committed",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "fetch.queue.backoff.ms": 5,
        "fetch.wait.max.ms": 10,
    }
    with closing(Consumer(config | options)) as consumer:
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unread])
        progressed = time.monotonic()
        while unread:
            if time.monotonic() - progressed > STALL_TIMEOUT_S:
                raise TimeoutError(f"{topic} never reached {unread}")
            for record in consumer.consume(10_000, 0.02):
                progressed = time.monotonic()
                if not record.error():
                    yield record
                elif record.error().code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(record.error())
                elif record.offset() >= unread.get(record.partition(), 0):
                    unread.pop(record.partition(), None)
