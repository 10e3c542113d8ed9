"""The pipeline, run over a file's batches."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from processor import pipeline
from processor.errors import UserError
from processor.formats.records import Batch, Rejection
from processor.model.model import Model, Snapshot
from processor.model.recipe import Recipe
from processor.opening import Opening

log = logging.getLogger(__name__)

EXAMPLES_FOR_EACH_REASON = 5


class _Rejections:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def note(self, batch: Batch, rejections: dict[int, Rejection]) -> None:
        for position, rejection in sorted(rejections.items()):
            self.counts[rejection.reason] += 1
            if self.counts[rejection.reason] <= EXAMPLES_FOR_EACH_REASON:
                log.warning(
                    "No label for the record at offset %d, %r: %s",
                    batch.offsets[position],
                    batch.values[position][:80].decode(errors="replace"),
                    rejection.detail,
                )

    def __str__(self) -> str:
        reasons = ", ".join(f"{count} {reason}" for reason, count in self.counts.most_common())
        return f"{self.counts.total()} rejected" + (f" ({reasons})" if reasons else "")


def cluster(batches: Iterator[Batch], recipe: Recipe, out: BinaryIO) -> Snapshot:
    """Write one JSON line for each good record, and log the others."""
    model, opening, rejections = Model(), Opening(recipe), _Rejections()
    read_ahead = []
    for batch in batches:
        opening.add(batch)
        if len(opening):
            read_ahead.append(batch)
        elif result := pipeline.process(batch, model, recipe):
            rejections.note(batch, result.rejections)
        if opening.full_partitions:
            break
    if not len(opening):
        raise UserError(f"No record has features to cluster: {rejections}.")
    model.adopt(opening.make_generation())

    for batch in chain(read_ahead, batches):
        result = pipeline.process(batch, model, recipe)
        assert result
        out.write(b"\n".join([*filter(None, result.outputs), b""]))
        rejections.note(batch, result.rejections)
    snapshot = model.snapshot()
    assert snapshot
    log.info("%d records labelled, %s", snapshot.counts.sum(), rejections)
    return snapshot
