"""The output record. docs/output.schema.json is msgspec's schema of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import repeat
from operator import itemgetter
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, UnsetType

from processor.arrays import Ints
from processor.formats import label_text
from processor.formats.json_scan import Scanner, read_token
from processor.formats.picker import Picker
from processor.formats.records import Batch, Headers, Reason, Records, Rejection, pick
from processor.model.model import Assignments
from processor.strings import Strings

ALL, NOTHING = ("*",), ("none",)
# The most that a label adds to the size of a record, as JSON or as headers.
LABEL_BYTES = 512
# A header's two lengths take up to this much on the wire.
_HEADER_FRAMING_BYTES = 10
_ABOUT_THE_VALUE = {"__value_schema_id", "content-type"}


class Labelled(msgspec.Struct, gc=False):
    """One record's cluster."""

    cluster: Annotated[int, Meta(ge=0, description="The id of the nearest centroid")]
    distance: Annotated[float, Meta(ge=0, description="To it, in scaled units, before it moved")]
    outlier: Annotated[bool, Meta(description="Whether the record was too far to move it")]
    generation: Annotated[int, Meta(ge=1, description="Of the model that gave the label")]
    partition: Annotated[int, Meta(ge=0, description="Of the input message")]
    offset: Annotated[int, Meta(ge=0, description="Of the input message")]
    index: Annotated[int, Meta(ge=0, description="In a message of several records")] | UnsetType = (
        UNSET
    )
    name: Annotated[str, Meta(description="The cluster's, if it has one")] | UnsetType = UNSET
    input: Annotated[Any, Meta(description="The record, or the fields that are carried")] = UNSET


_encode = msgspec.json.Encoder().encode


@dataclass(frozen=True)
class Output:
    """How records are published."""

    carry: tuple[str, ...] = ALL
    in_headers: bool = False
    max_bytes: int | None = None  # of a message, with its key and headers

    def bodies(self, records: Records) -> Sequence[bytes]:
        """What each output has beside its label."""
        if self.in_headers:
            return records.sources
        if self.carry in (ALL, NOTHING):
            return records.inputs if self.carry == ALL else [b""] * len(records)
        columns = self._carried.tokens(records.texts)
        keys = [_encode(name) + b":" for name in columns]
        members = (
            [key + (token or b"null") for token in tokens]
            for key, tokens in zip(keys, columns.values(), strict=True)
        )
        return [b"{%s}" % b",".join(each) for each in zip(*members, strict=True)]

    def too_large(
        self, batch: Batch, records: Records, bodies: Sequence[bytes]
    ) -> dict[int, Rejection]:
        """By record, those whose outputs the topic would refuse."""
        if self.max_bytes is None or not bodies:
            return {}
        room = self.max_bytes - LABEL_BYTES
        most_headers = max(map(size_of, repeat(None), filter(None, batch.headers)), default=0)
        if Strings.of(bodies).longest + Strings.of(batch.keys).longest + most_headers <= room:
            return {}
        beside = pick(list(map(size_of, batch.keys, batch.headers)), records.positions)
        return {
            at: Rejection(Reason.TOO_LARGE, f"{size} bytes; the output topic has room for {room}")
            for at, size in enumerate(map(int.__add__, map(len, bodies), beside))
            if size > room
        }

    def encode(
        self,
        assignments: Assignments,
        partition: int,
        offsets: Ints,
        indexes: Ints,
        bodies: Sequence[bytes],
    ) -> tuple[Sequence[bytes], list[Headers] | None]:
        """The outputs' values, and the headers to add if the labels go there."""
        inputs = None if self.carry == NOTHING or self.in_headers else Strings.of(bodies)
        texts = label_text.write(assignments, partition, offsets, indexes, inputs)
        return (bodies, self._as_headers(texts)) if self.in_headers else (texts, None)

    def _as_headers(self, labels: Sequence[bytes]) -> list[Headers]:
        cells = self._label_scanner.scan(labels)
        columns = {field: cells.tokens((field,)) for field in Labelled.__struct_fields__}
        names = {token: (read_token(token) or "").encode() for token in set(columns["name"])}
        columns["name"] = list(map(names.__getitem__, columns["name"]))
        pairs = (zip(repeat(f"streammeans.{field}"), tokens) for field, tokens in columns.items())
        with_values = partial(filter, itemgetter(1))  # most labels have no index or name
        return list(map(list, map(with_values, zip(*pairs, strict=True))))

    @cached_property
    def _label_scanner(self) -> Scanner:
        return Scanner([(field,) for field in Labelled.__struct_fields__])

    @cached_property
    def _carried(self) -> Picker:
        return Picker(self.carry)


def size_of(key: bytes | None, headers: Headers | None) -> int:
    sizes = [len(name.encode()) + len(value or b"") for name, value in headers or ()]
    return len(key or b"") + sum(sizes) + _HEADER_FRAMING_BYTES * len(sizes)


def without_value_format(headers: Headers) -> Headers:
    """Those that say how to read the input's value would make readers misread the output's."""
    return [header for header in headers if header[0].lower() not in _ABOUT_THE_VALUE]
