"""The pipeline, run over a file's batches."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO

from processor.errors import UserError
from processor.files.start import Rejections, read_ahead
from processor.formats.decoder import Decoder
from processor.formats.output import ALL, Output
from processor.formats.records import Batch
from processor.model.model import Model, Snapshot
from processor.model.recipe import Recipe
from processor.model.resume import Known
from processor.pipeline import Pipeline

log = logging.getLogger(__name__)


def cluster(
    batches: Iterator[Batch],
    recipe: Recipe,
    out: BinaryIO,
    announce: Callable[[Sequence[object]], None],
    known: Known | None = None,
    carry: tuple[str, ...] = ALL,
) -> Snapshot:
    """Write one JSON line for each good record, and log the others."""
    model, rejections, decoder = Model(recipe), Rejections(), Decoder(recipe, Output(carry))
    if known:
        announce(model.resume(known))
    else:
        opening, batches = read_ahead(batches, recipe, decoder, rejections)
        announce(opening.warm_up(model, opening.choose(is_final=True)))
    pipeline = Pipeline(model, decoder)
    for batch in batches:
        for result in pipeline.process(batch):
            out.write(b"\n".join([*result.outputs, b""]))
            rejections.note(result.batch, result.rejected)
            announce(result.events)
            if model.is_review_due:
                announce(model.review())
    if not model.records:
        raise UserError(f"No record has the model's features: {rejections}.")
    log.info("%d records labelled, %s", model.records, rejections)
    snapshot = model.snapshot()
    assert snapshot
    return snapshot
