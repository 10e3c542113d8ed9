"""Messages as records with rows of features.

Every record reaches the extractor as JSON, by the first of three ways that it takes: the whole
message transcribed by its format; each of its lines transcribed; or parsed, and written again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from processor.arrays import Ints
from processor.features.layout import Layout
from processor.features.wishes import Wishes
from processor.formats.catalogue import PLAIN_JSON, REGISTRY, Catalogue, Registry
from processor.formats.extractor import Extractor
from processor.formats.format import Format
from processor.formats.output import Output, size_of
from processor.formats.packed import PACKED
from processor.formats.parts import TOO_LONG, Part, parts_of
from processor.formats.records import (
    ALONE,
    MAX_MESSAGE_BYTES,
    MAX_RECORDS_IN_MESSAGE,
    TOO_DEEP,
    Batch,
    Reason,
    Records,
    Rejected,
    Rejection,
    pick,
    pick_each,
)
from processor.strings import Strings, is_utf8

UNKNOWN_FORMAT = Rejection(
    Reason.UNREADABLE, "not JSON, Influx line protocol, CSV or packed floats"
)
TOO_MUCH_TO_COPY = Rejection(
    Reason.TOO_LARGE, f"with its key and headers on each record, over {MAX_MESSAGE_BYTES} bytes"
)
NEEDS_REGISTRY = Rejection(Reason.UNREADABLE, "it needs --schema-registry")
NEEDS_FORMAT = Rejection(Reason.UNREADABLE, "packed floats need --format beside --model")

_Read = tuple[Records, list[Rejected]]  # a message with no record in either is still open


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
        rejected = [Rejected(at, ALONE, batch.values[at], why) for at, why in refused.items()]
        records, is_open = Records.none(len(layout.names)), np.ones(len(batch.values), bool)
        for read in (self._whole, self._by_line, self._with_care):
            is_open[records.positions] = is_open[[each.position for each in rejected]] = False
            if not is_open.any():
                break
            good, bad = read(batch, np.flatnonzero(is_open), format_name)
            records, rejected = records.merged_with(good), rejected + bad

        bodies = self.output.bodies(records)
        if too_large := self.output.too_large(batch, records, bodies):
            rejected += [_rejected(records, at, why) for at, why in too_large.items()]
            kept = np.delete(np.arange(len(records)), list(too_large))
            records, bodies = records[kept], pick(bodies, kept)
        return Decoded(records, bodies, sorted(rejected))

    def _whole(self, batch: Batch, positions: Ints, format_name: str | None) -> _Read:
        headers = pick(batch.headers, positions) if batch.headers else ()
        format_ = self.catalogue.get(format_name, headers) if format_name else PLAIN_JSON
        indexes = np.full(len(positions), ALONE)
        return self._transcribed(positions, indexes, pick(batch.values, positions), format_)

    def _by_line(self, batch: Batch, positions: Ints, format_name: str | None) -> _Read:
        """A line that is declined may hold several records, so it leaves its whole message open."""
        format_ = self.catalogue.get(format_name) if format_name else PLAIN_JSON
        counts, lines = np.zeros(len(batch.values), np.int64), []
        for position in positions.tolist():
            own = format_.split(batch.values[position])
            if 1 < len(own) <= MAX_RECORDS_IN_MESSAGE and _can_copy(batch, position, len(own)):
                counts[position] = len(own)
                lines += own
        owners = np.repeat(np.arange(len(counts)), counts)
        indexes = np.arange(len(lines)) - (counts.cumsum() - counts)[owners]
        good, bad = self._transcribed(owners, indexes, lines, format_)
        np.subtract.at(counts, [*good.positions.tolist(), *(each.position for each in bad)], 1)
        kept = np.flatnonzero(counts[good.positions] == 0)
        return good[kept], [each for each in bad if not counts[each.position]]

    def _with_care(self, batch: Batch, positions: Ints, format_name: str | None) -> _Read:
        found, bad = [], []
        for position in positions.tolist():
            parts = self._parts(batch, position, format_name)
            if len(parts) > 1 and not _can_copy(batch, position, len(parts)):
                parts = [Part(batch.values[position], rejection=TOO_MUCH_TO_COPY)]
            for index, (source, input_, text, rejection) in enumerate(parts):
                if len(parts) == 1:
                    index, source = ALONE, batch.values[position]
                if rejection:
                    bad.append(Rejected(position, index, source, rejection))
                else:
                    found.append((position, index, source, input_, text))
        if not found:
            return Records.none(), bad
        places, indexes, *columns = zip(*found, strict=True)
        good, more = self._extracted(np.array(places), np.array(indexes), *columns, is_checked=True)
        return good, bad + more

    def _transcribed(
        self, positions: Ints, indexes: Ints, sources: Sequence[bytes], format_: Format
    ) -> _Read:
        if not sources:
            return Records.none(), []
        sources = Strings.of(sources)
        texts = Strings.of(format_.transcribe(sources))
        inputs = sources if format_.is_json else texts
        if not inputs.is_utf8:  # the scanner does not check that, yet they go into the outputs
            texts = Strings(t if is_utf8(i) else b"" for t, i in zip(texts, inputs, strict=True))
        return self._extracted(positions, indexes, sources, inputs, texts, is_checked=False)

    def _extracted(
        self, positions: Ints, indexes: Ints, *columns: Sequence[bytes], is_checked: bool
    ) -> _Read:
        """The columns are the sources, the inputs and the texts."""
        sources, _, texts = columns
        is_good, rows, extras, rejections = self._extractor.extract(texts, is_checked)
        if is_checked:
            rejections = dict.fromkeys(np.flatnonzero(~is_good).tolist(), TOO_DEEP) | rejections
        (kept,) = is_good.nonzero()
        good = Records(positions[kept], indexes[kept], rows, extras, *pick_each(kept, *columns))
        return good, [
            Rejected(int(positions[at]), int(indexes[at]), sources[at], why)
            for at, why in rejections.items()
        ]

    def _parts(self, batch: Batch, position: int, format_name: str | None) -> list[Part]:
        message = batch.values[position]
        headers = batch.headers[position] if batch.headers else None
        if format_name:
            return parts_of(message, self.catalogue.get(format_name, [headers]))
        parts = [Part(message, rejection=UNKNOWN_FORMAT)]
        for name in self.catalogue.fitting(message, headers):
            if name == REGISTRY and not self.catalogue.registry:
                return [Part(message, rejection=NEEDS_REGISTRY)]
            if name in PACKED and self._extractor.layout.paths:  # one message is too few to tell
                return [Part(message, rejection=NEEDS_FORMAT)]
            parts = parts_of(message, self.catalogue.get(name, [headers]))
            if not all(part.rejection for part in parts):
                break
        return parts


def _rejected(records: Records, at: int, rejection: Rejection) -> Rejected:
    position, index = int(records.positions[at]), int(records.indexes[at])
    return Rejected(position, index, records.sources[at], rejection)


def _can_copy(batch: Batch, position: int, records: int) -> bool:
    beside = size_of(batch.keys[position], batch.headers[position]) if batch.headers else 0
    return records * beside <= MAX_MESSAGE_BYTES


def _too_long(batch: Batch) -> dict[int, Rejection]:
    if Strings.of(batch.values).longest <= MAX_MESSAGE_BYTES:
        return {}
    return {at: TOO_LONG for at, value in enumerate(batch.values) if len(value) > MAX_MESSAGE_BYTES}
