"""Consumed messages as columns: a batch for the pipeline, and what each output keeps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message

from processor.formats.json_output import ENVELOPE_BYTES
from processor.formats.records import Batch, Reason, Rejection
from processor.kafka.topics import Topic

Headers = list[tuple[str, Any]]

# A header's two lengths take up to this much on the wire.
_HEADER_FRAMING_BYTES = 10


@dataclass(frozen=True)
class Consumed:
    batch: Batch
    keys: list[bytes | None]
    headers: list[Headers | None]


def split_ends(messages: list[Message]) -> tuple[list[Message], dict[int, int]]:
    """Return the records, and the offset at which each partition ended. Raise other errors."""
    if not any(map(Message.error, messages)):
        return messages, {}
    records, ends = [], {}
    message: Any
    for message in messages:
        if not message.error():
            records.append(message)
        elif message.error().code() == KafkaError._PARTITION_EOF:
            ends[message.partition()] = message.offset()
        else:
            raise KafkaException(message.error())
    return records, ends


def unpack(records: list[Message], output: Topic) -> Iterator[Consumed]:
    """Yield each partition's records, in order, rejecting those that `output` could not take."""
    partition_of: Any = Message.partition
    if len(set(map(partition_of, records))) == 1:
        yield _columns(records, output)
        return
    for _, run in groupby(sorted(records, key=partition_of), partition_of):
        yield _columns(list(run), output)


def size_of(key: bytes | None, headers: Headers | None) -> int:
    return len(key or b"") + _header_bytes(headers or [])


def _columns(records: list[Any], output: Topic) -> Consumed:
    rejections: dict[int, Rejection] = {}
    values: list[Any] = list(map(Message.value, records))
    if not all(values):
        for position, value in enumerate(values):
            if value is None:
                values[position] = b""
                rejections[position] = Rejection(Reason.TOMBSTONE, "the record has no value")
    timestamps_ms = list(map(itemgetter(1), map(Message.timestamp, records)))
    consumed = Consumed(
        Batch(records[0].partition(), _offsets(records), values, rejections, timestamps_ms),
        keys=list(map(Message.key, records)),
        headers=_headers(records, rejections),
    )
    _reject_too_large(consumed, output.record_bytes - ENVELOPE_BYTES)
    return consumed


def _offsets(records: list[Any]) -> Sequence[int]:
    span = range(records[0].offset(), records[-1].offset() + 1)
    return span if len(span) == len(records) else [record.offset() for record in records]


def _headers(records: list[Message], rejections: dict[int, Rejection]) -> list[Headers | None]:
    headers: list[Any] = []
    unread = map(Message.headers, records)
    while len(headers) < len(records):
        try:
            headers.extend(unread)
        except (UnicodeDecodeError, SystemError):
            # Asked again, the client would hand over a half-built list.
            rejections[len(headers)] = Rejection(Reason.BAD_HEADERS, "a name is not UTF-8")
            headers.append(None)
    return headers


def _header_bytes(headers: Headers) -> int:
    return sum(
        [len(name.encode()) + len(value or b"") + _HEADER_FRAMING_BYTES for name, value in headers]
    )


def _reject_too_large(consumed: Consumed, limit: int) -> None:
    values, keys, headers = consumed.batch.values, consumed.keys, consumed.headers
    bound = (
        max(map(len, values))
        + max(map(len, filter(None, keys)), default=0)
        + max(map(_header_bytes, filter(None, headers)), default=0)
    )
    if bound <= limit:
        return
    for position, value in enumerate(values):
        size = len(value) + size_of(keys[position], headers[position])
        if size > limit:
            detail = f"{size} bytes; the output topic leaves room for {limit}"
            consumed.batch.rejections.setdefault(position, Rejection(Reason.TOO_LARGE, detail))
