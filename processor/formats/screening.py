"""Messages before there is a layout: which hold a record that some model could label."""

from collections.abc import Iterator
from typing import NamedTuple

from processor.features.example import Example
from processor.features.layout import MAX_FEATURES, Layout
from processor.features.wishes import Wishes
from processor.formats.decoder import NEEDS_REGISTRY, Decoder
from processor.formats.json_scan import read_token
from processor.formats.records import Batch, Reason, Rejected, Rejection

_NO_FEATURES = Layout()


class Hopeful(NamedTuple):
    position: int  # of its message in the batch
    size: int  # as JSON, in bytes
    text: bytes | None  # None if it would take a registry to tell


def screen(
    batch: Batch, decoder: Decoder, layout: Layout = _NO_FEATURES
) -> Iterator[Hopeful | Rejected]:
    """A verdict on each record. `layout` has no features, but may name the format."""
    records, _, rejected = decoder.decode(batch, layout)
    for each in rejected:
        is_hopeful = each.rejection is NEEDS_REGISTRY
        yield Hopeful(each.position, len(each.source), None) if is_hopeful else each
    places = zip(records.positions.tolist(), records.indexes.tolist(), strict=True)
    hopeful_fields: set[int] = set()  # one record speaks for all that have the same fields
    columns = zip(places, records.sources, records.texts, records.extras.tolist(), strict=True)
    for (position, index), source, text, fields in columns:
        if fields not in hopeful_fields and (rejection := _objection(text, decoder.wishes)):
            yield Rejected(position, index, source, rejection)
        else:
            hopeful_fields.add(fields)
            yield Hopeful(position, len(text), text)


def hopeless(batch: Batch, decoder: Decoder) -> list[Rejected]:
    """All the batch's records if no model could label any, and else none."""
    rejected = []
    for verdict in screen(batch, decoder):
        if isinstance(verdict, Hopeful):
            return []
        rejected.append(verdict)
    return sorted(rejected)


def _objection(text: bytes, wishes: Wishes) -> Rejection | None:
    if not (width := Example.of(read_token(text), wishes).width):
        wanted = f"none of {list(wishes.features[:5])}" if wishes.features else "no reading"
        return Rejection(Reason.TOO_FEW_FEATURES, f"it has {wanted}")
    if width > MAX_FEATURES and not wishes.features:
        return Rejection(Reason.TOO_LARGE, f"{width} features; the limit is {MAX_FEATURES}")
    return None
