"""The earliest messages of a stream, evenly from all partitions however they arrive."""

from collections import Counter
from heapq import heappop, heappush
from operator import attrgetter
from typing import NamedTuple

from processor.formats.records import Batch, Headers

MAX_BYTES = 64 * 2**20


class Message(NamedTuple):
    partition: int
    offset: int
    value: bytes
    key: bytes | None
    headers: Headers | None
    records: int
    size: int  # in bytes, as it came or as JSON, whichever is more


class Earliest:
    def __init__(self, wanted_records: int) -> None:
        self.full_partitions: set[int] = set()
        self.records = self._bytes = 0
        self._wanted_records = wanted_records
        self._taken: Counter[int] = Counter()
        # By the records before it in its partition, and then by partition; negated for the heap.
        self._latest_first: list[tuple[int, int, Message]] = []

    def offer(self, message: Message) -> None:
        if message.partition in self.full_partitions:
            return
        heap = self._latest_first
        heappush(heap, (-self._taken[message.partition], -message.partition, message))
        self._taken[message.partition] += message.records
        self.records, self._bytes = self.records + message.records, self._bytes + message.size
        while len(heap) > 1 and (
            self.records - heap[0][2].records >= self._wanted_records or self._bytes > MAX_BYTES
        ):
            *_, dropped = heappop(heap)
            self.records, self._bytes = self.records - dropped.records, self._bytes - dropped.size
            self.full_partitions.add(dropped.partition)

    def in_order(self) -> list[Message]:
        return [message for *_, message in sorted(self._latest_first, reverse=True)]


def as_batch(messages: list[Message]) -> Batch:
    values, keys, headers = (
        list(map(attrgetter(name), messages)) for name in ("value", "key", "headers")
    )
    return Batch(0, range(len(messages)), values, keys=keys, headers=headers)
