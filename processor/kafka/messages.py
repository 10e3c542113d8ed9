"""Consumed messages as columns: a batch for the pipeline."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message

from processor.formats.records import Batch, Headers, Reason, Rejection
from processor.strings import Strings

log = logging.getLogger(__name__)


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


def unpack(records: list[Message], due: Callable[[int], int]) -> Iterator[Batch]:
    """Yield each partition's records in order, from the offset that is due there.

    The client can hand over records a second time: if a seek overtakes its look-up of where a
    partition starts, it repeats the look-up half a second later, and goes there.
    """
    partition_of: Any = Message.partition
    if len(set(map(partition_of, records))) == 1:  # the usual case, which needs no sorting
        runs = [records]
    else:
        runs = [list(run) for _, run in groupby(sorted(records, key=partition_of), partition_of)]
    for run in runs:
        offsets, fresh = _once_each(run, due(partition_of(run[0])))
        if fresh:
            yield _columns(fresh, offsets)


def _once_each(records: list[Any], due: int) -> tuple[Sequence[int], list[Any]]:
    offsets: list[Any] = list(map(Message.offset, records))
    span = range(offsets[0], offsets[0] + len(offsets))
    if span.start >= due and offsets == list(span):
        return span, records
    fresh = {}
    for offset, record in zip(offsets, records, strict=True):
        if offset >= due:
            fresh[offset], due = record, offset + 1
    if repeats := len(records) - len(fresh):
        log.info("Dropped %d records that the client handed over again", repeats)
    return list(fresh), list(fresh.values())


def _columns(records: list[Any], offsets: Sequence[int]) -> Batch:
    rejections: dict[int, Rejection] = {}
    values = Strings(map(Message.value, records))
    if not all(values):
        for position, value in enumerate(values):
            if value is None:
                values[position] = b""
                rejections[position] = Rejection(Reason.TOMBSTONE, "the record has no value")
    return Batch(
        records[0].partition(),
        offsets,
        values,
        rejections,
        timestamps_ms=list(map(itemgetter(1), map(Message.timestamp, records))),
        keys=Strings(map(Message.key, records)),
        headers=_headers(records, rejections),
    )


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
