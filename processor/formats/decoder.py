"""Messages as records with rows of features.

A plain message goes straight to the extractor, as JSON. Any other, and any that the extractor
declines, is first parsed by its format and written again as JSON, a text for each of its records.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from processor.features.layout import Layout
from processor.features.wishes import Wishes
from processor.formats.catalogue import FORMATS, REGISTRY, Catalogue, Registry, is_special_json
from processor.formats.extractor import Extractor
from processor.formats.output import Output, size_of
from processor.formats.packed import PACKED
from processor.formats.parts import TOO_LONG, Part, parts_of
from processor.formats.records import (
    ALONE,
    MAX_MESSAGE_BYTES,
    TOO_DEEP,
    Batch,
    Reason,
    Records,
    Rejected,
    Rejection,
    pick,
    pick_each,
)
from processor.strings import Strings

UNKNOWN_FORMAT = Rejection(
    Reason.UNREADABLE, "not JSON, Influx line protocol, CSV or packed floats"
)
TOO_MUCH_TO_COPY = Rejection(
    Reason.TOO_LARGE, f"with its key and headers on each record, over {MAX_MESSAGE_BYTES} bytes"
)
NEEDS_REGISTRY = Rejection(Reason.UNREADABLE, "it needs --schema-registry")
NEEDS_FORMAT = Rejection(Reason.UNREADABLE, "packed floats need --format beside --model")


class Decoded(NamedTuple):
    """Each message gives at least one record, good or rejected. Both are in their input order."""

    records: Records
    bodies: Sequence[bytes]  # of the records' outputs
    rejected: list[Rejected]


class Decoder:
    def __init__(
        self, wishes: Wishes, output: Output | None = None, registry: Registry | None = None
    ) -> None:
        self.wishes, self.output, self.catalogue = wishes, output or Output(), Catalogue(registry)
        self._extractor = Extractor(Layout(), wishes.where or ())

    def decode(self, batch: Batch, layout: Layout) -> Decoded:
        """Raises UnavailableError while a registry that it needs cannot be reached."""
        if layout != self._extractor.layout:
            self._extractor = Extractor(layout, self.wishes.where or ())
        format_name = self.wishes.format or layout.format
        refused = batch.rejections | _too_long(batch)
        records, rejections = self._as_plain_json(batch, refused, format_name)
        rejections |= refused
        rejected = [Rejected(at, ALONE, batch.values[at], why) for at, why in rejections.items()]

        if len(records) + len(rejected) < len(batch.values):
            is_open = np.ones(len(batch.values), bool)
            is_open[records.positions] = is_open[list(rejections)] = False
            others = self._by_format(batch, np.flatnonzero(is_open).tolist(), format_name, rejected)
            records = records.merged_with(others) if others else records

        bodies = self.output.bodies(records)
        if too_large := self.output.too_large(batch, records, bodies):
            rejected += [_rejected(records, at, why) for at, why in too_large.items()]
            kept = np.delete(np.arange(len(records)), list(too_large))
            records, bodies = records[kept], pick(bodies, kept)
        return Decoded(records, bodies, sorted(rejected))

    def _as_plain_json(
        self, batch: Batch, refused: dict[int, Rejection], format_name: str | None
    ) -> tuple[Records, dict[int, Rejection]]:
        values = batch.values
        if not format_name:
            values = [b"" if is_special_json(value) else value for value in values]
        elif values and format_name != "json":
            values = FORMATS[format_name].transcribe(values) if format_name in FORMATS else []
        values = Strings.of(values)
        if refused or not values.is_ascii:
            values = [
                v if at not in refused and _is_utf8(v) else b"" for at, v in enumerate(values)
            ]
        is_good, rows, extras, rejections = self._extractor.extract(values, is_checked=False)
        (positions,) = is_good.nonzero()
        sources, texts = pick_each(positions, batch.values, values)
        indexes = np.full(len(rows), ALONE)
        return Records(positions, indexes, rows, extras, sources, texts, texts), rejections

    def _by_format(
        self, batch: Batch, positions: list[int], format_name: str | None, rejected: list[Rejected]
    ) -> Records | None:
        """Read these messages with care. Adds to `rejected`."""
        found = []
        for position in positions:
            parts = self._parts(batch, position, format_name)
            if len(parts) > 1 and len(parts) * _size_beside(batch, position) > MAX_MESSAGE_BYTES:
                parts = [Part(batch.values[position], rejection=TOO_MUCH_TO_COPY)]
            for index, (source, input_, text, rejection) in enumerate(parts):
                if len(parts) == 1:
                    index, source = ALONE, batch.values[position]
                if rejection:
                    rejected.append(Rejected(position, index, source, rejection))
                else:
                    found.append((position, index, source, input_, text))
        if not found:
            return None
        places, indexes, sources, inputs, texts = zip(*found, strict=True)
        is_good, rows, extras, rejections = self._extractor.extract(texts, is_checked=True)
        for at in np.flatnonzero(~is_good).tolist():
            rejected.append(Rejected(*found[at][:3], rejections.get(at, TOO_DEEP)))
        good = np.flatnonzero(is_good)
        lists = pick_each(good, sources, inputs, texts)
        return Records(np.array(places)[good], np.array(indexes)[good], rows, extras, *lists)

    def _parts(self, batch: Batch, position: int, format_name: str | None) -> list[Part]:
        message = batch.values[position]
        headers = batch.headers[position] if batch.headers else None
        if format_name:
            return parts_of(message, self.catalogue.get(format_name, headers))
        parts = [Part(message, rejection=UNKNOWN_FORMAT)]
        for name in self.catalogue.fitting(message, headers):
            if name == REGISTRY and not self.catalogue.registry:
                return [Part(message, rejection=NEEDS_REGISTRY)]
            if name in PACKED and self._extractor.layout.paths:  # one message is too few to tell
                return [Part(message, rejection=NEEDS_FORMAT)]
            parts = parts_of(message, self.catalogue.get(name, headers))
            if not all(part.rejection for part in parts):
                break
        return parts


def _rejected(records: Records, at: int, rejection: Rejection) -> Rejected:
    position, index = int(records.positions[at]), int(records.indexes[at])
    return Rejected(position, index, records.sources[at], rejection)


def _size_beside(batch: Batch, position: int) -> int:
    return size_of(batch.keys[position], batch.headers[position]) if batch.headers else 0


def _too_long(batch: Batch) -> dict[int, Rejection]:
    if Strings.of(batch.values).longest <= MAX_MESSAGE_BYTES:
        return {}
    return {at: TOO_LONG for at, value in enumerate(batch.values) if len(value) > MAX_MESSAGE_BYTES}


def _is_utf8(value: bytes) -> bool:
    """The scanner does not check it, yet the value goes into the output."""
    return value.isascii() or value.decode(errors="ignore").encode() == value
