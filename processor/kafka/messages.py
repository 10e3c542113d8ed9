"""Consumed messages as columns: a batch for the pipeline."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message

from processor.formats.records import Batch, Headers, Reason, Rejection
from processor.strings import Strings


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


def unpack(records: list[Message]) -> Iterator[Batch]:
    """Yield each partition's records, in order."""
    partition_of: Any = Message.partition
    if len(set(map(partition_of, records))) == 1:
        yield _columns(records)
        return
    for _, run in groupby(sorted(records, key=partition_of), partition_of):
        yield _columns(list(run))


def _columns(records: list[Any]) -> Batch:
    rejections: dict[int, Rejection] = {}
    values = Strings(map(Message.value, records))
    if not all(values):
        for position, value in enumerate(values):
            if value is None:
                values[position] = b""
                rejections[position] = Rejection(Reason.TOMBSTONE, "the record has no value")
    return Batch(
        records[0].partition(),
        _offsets(records),
        values,
        rejections,
        timestamps_ms=list(map(itemgetter(1), map(Message.timestamp, records))),
        keys=Strings(map(Message.key, records)),
        headers=_headers(records, rejections),
    )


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
