"""The page for a file: one document, along the record numbers."""

from collections.abc import Iterable, Iterator

from processor.formats.records import Batch
from processor.observe.page import document
from processor.observe.page.content import Content
from processor.observe.page.history import History
from processor.observe.text import printable
from processor.report import Report

MIN_PIECES = 100


class FileReport:
    def __init__(self, source: str) -> None:
        self._source = "standard input" if source == "-" else printable(source)
        self._history = History()

    def observe(self, report: Report) -> None:
        if report.model:
            self._history.add(report, int(report.model.counts.sum()))

    def html(self) -> bytes:
        content = Content(self._source, is_live=False).json(self._history.past)
        return document.self_contained(content).html


def finely(batches: Iterable[Batch]) -> Iterator[Batch]:
    """A report follows each batch, and a small file would otherwise be one point on the charts."""
    total_bytes = 0
    for batch in batches:
        total_bytes += sum(map(len, batch.values))
        yield from batch.pieces(total_bytes // MIN_PIECES)
