"""The pipeline, run over a file's batches."""

import logging
from collections.abc import Callable, Iterator
from typing import BinaryIO

from processor.drift.monitor import Monitor
from processor.drift.view import DriftView
from processor.errors import UserError
from processor.files.start import Rejections, read_ahead
from processor.formats.decoder import Decoder
from processor.formats.output import Output
from processor.formats.records import Batch
from processor.model.model import Model, Snapshot
from processor.model.resume import Known
from processor.pipeline import Pipeline
from processor.report import Commit, Report, Tally
from processor.settings import LabelSettings

log = logging.getLogger(__name__)


def cluster(
    batches: Iterator[Batch],
    settings: LabelSettings,
    out: BinaryIO,
    observe: Callable[[Report], None],
    known: Known | None = None,
) -> Snapshot:
    """Write one JSON line for each good record, and log the others. Reports after each batch."""
    recipe, rejections = settings.recipe, Rejections()
    model, tally = Model(recipe, is_frozen=settings.frozen), Tally()
    decoder = Decoder(recipe, Output(settings.carry))
    if known:
        tally.events += model.resume(known)
    elif settings.frozen:
        raise UserError("--frozen needs --model.")
    else:
        opening, batches = read_ahead(batches, recipe, decoder, rejections)
        tally.events += opening.warm_up(model, opening.choose(is_final=True))
    monitor = Monitor(model, settings.baseline)
    pipeline = Pipeline(monitor, decoder, settings.device_field)

    def report() -> Snapshot | None:
        nonlocal tally
        snapshot, commit, tally = model.snapshot(), Commit(tally), Tally()
        observe(Report(model=snapshot, drift=DriftView.of(monitor), commit=commit))
        return snapshot

    for batch in batches:
        for result in pipeline.process(batch):
            out.write(b"\n".join([*result.outputs, b""]))
            rejections.note(result.batch, result.rejected)
            tally.add(result)
            if model.is_review_due:
                tally.events += model.review()
            tally.events += monitor.tend([0])
        report()
    tally.events += monitor.tend([0], can_wait=False)
    if not (snapshot := report()) or not model.records:
        raise UserError(f"No record has the model's features: {rejections}.")
    log.info("%d records labelled, %s", model.records, rejections)
    return snapshot
