"""What every command does with a file: read ahead, and account for the records it leaves out."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from processor.errors import UserError
from processor.formats.decoder import Decoder
from processor.formats.records import SKIPS, Batch, Reason, Rejected
from processor.formats.screening import hopeless
from processor.model.recipe import Recipe
from processor.opening import Opening

log = logging.getLogger(__name__)

EXAMPLES_FOR_EACH_REASON, EXCERPT_BYTES = 5, 160
# Filtered and bad records do not fill the opening, but they have to be kept until it is full.
MAX_BYTES_AHEAD = 256 * 2**20


class Rejections:
    """Logs the first few bad records of each kind, and counts them all."""

    def __init__(self) -> None:
        self.counts: Counter[Reason] = Counter()

    def note(self, batch: Batch, rejected: list[Rejected]) -> None:
        for each in rejected:
            reason, detail = each.rejection
            self.counts[reason] += 1
            if self.counts[reason] <= EXAMPLES_FOR_EACH_REASON and reason not in SKIPS:
                offset = batch.offsets[each.position]
                excerpt = each.source[:EXCERPT_BYTES].decode(errors="backslashreplace")
                log.warning("Rejected the record at offset %d, %r: %s", offset, excerpt, detail)

    def __str__(self) -> str:
        reasons = ", ".join(f"{count} {reason}" for reason, count in self.counts.most_common())
        return f"{self.counts.total()} rejected" + (f" ({reasons})" if reasons else "")


def read_ahead(
    batches: Iterator[Batch], recipe: Recipe, decoder: Decoder, rejections: Rejections
) -> tuple[Opening, Iterator[Batch]]:
    """The file's opening, and its batches again from the first that has a usable record."""
    opening, kept, kept_bytes = Opening(recipe, decoder), [], 0
    for batch in batches:
        opening.add(batch)
        if len(opening):
            kept.append(batch)
            kept_bytes += sum(map(len, batch.values))
        else:
            rejections.note(batch, hopeless(batch, decoder))
        if opening.full_partitions or kept_bytes > MAX_BYTES_AHEAD:
            break
    if not len(opening):
        raise UserError(f"No record has features to cluster: {rejections}.")
    return opening, chain(kept, batches)
