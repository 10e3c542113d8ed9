"""The pipeline, run over a file's batches."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import BinaryIO

from processor import pipeline
from processor.errors import UserError
from processor.formats import json_input
from processor.formats.records import Batch, Rejection
from processor.model.ids import Event
from processor.model.model import Model, Snapshot
from processor.model.recipe import Recipe
from processor.model.resume import Known
from processor.opening import Opening

log = logging.getLogger(__name__)

EXAMPLES_FOR_EACH_REASON = 5


class Rejections:
    """Logs the first few of each kind, and counts them all."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def note(self, batch: Batch, rejections: dict[int, Rejection]) -> None:
        for position, rejection in sorted(rejections.items()):
            self.counts[rejection.reason] += 1
            if self.counts[rejection.reason] <= EXAMPLES_FOR_EACH_REASON:
                log.warning(
                    "Rejected the record at offset %d, %r: %s",
                    batch.offsets[position],
                    batch.values[position][:80].decode(errors="replace"),
                    rejection.detail,
                )

    def __str__(self) -> str:
        reasons = ", ".join(f"{count} {reason}" for reason, count in self.counts.most_common())
        return f"{self.counts.total()} rejected" + (f" ({reasons})" if reasons else "")


def read_ahead(
    batches: Iterator[Batch], recipe: Recipe, rejections: Rejections
) -> tuple[Opening, Iterator[Batch]]:
    """The file's opening, and its batches again from the first that has a usable record."""
    opening, kept = Opening(recipe), []
    for batch in batches:
        opening.add(batch)
        if len(opening):
            kept.append(batch)
        else:
            rejections.note(batch, json_input.hopeless(batch, recipe.features))
        if opening.full_partitions:
            break
    if not len(opening):
        raise UserError(f"No record has features to cluster: {rejections}.")
    return opening, chain(kept, batches)


def cluster(
    batches: Iterator[Batch],
    recipe: Recipe,
    out: BinaryIO,
    announce: Callable[[list[Event]], None],
    known: Known | None = None,
) -> Snapshot:
    """Write one JSON line for each good record, and log the others."""
    model, rejections = Model(recipe), Rejections()
    if known:
        announce(model.resume(known))
    else:
        opening, batches = read_ahead(batches, recipe, rejections)
        announce(opening.warm_up(model, opening.choose_layout(is_final=True)))
    for batch in batches:
        for result in pipeline.process(batch, model):
            out.write(b"\n".join([*filter(None, result.outputs), b""]))
            rejections.note(batch, result.rejections)
            if model.is_review_due:
                announce(model.review())
    if not model.records:
        raise UserError(f"No record has the model's features: {rejections}.")
    log.info("%d records labelled, %s", model.records, rejections)
    snapshot = model.snapshot()
    assert snapshot
    return snapshot
