"""Feed the real service on the embedded broker, and draw its model as it learns."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event

from rich.console import Console, Group, RenderableType
from rich.live import Live

from processor.errors import UserError
from processor.formats.records import Batch
from processor.kafka import embedded
from processor.kafka.feed import feed
from processor.kafka.loop import Service
from processor.observe.metrics import Metrics
from processor.observe.page.live import LivePage
from processor.observe.server import serving
from processor.observe.terminal import cluster_table, drift_lines
from processor.report import Report
from processor.settings import DemoSettings, ServiceSettings

ROUND_S = 0.1
# The embedded broker drops all but the last 5 MiB of a partition, read or not.
MAX_UNREAD_BYTES = 2**20


class _Progress:
    def __init__(self, source: str) -> None:
        self.metrics, self.page = Metrics(), LivePage(source)
        self.sent = self.handled = 0

    def observe(self, report: Report) -> None:
        self.metrics.observe(report)
        self.page.observe(report)
        if report.commit:
            self.handled += report.commit.tally.messages


def show(
    batches: Iterator[Batch], source: str, model: DemoSettings, console: Console, stop: Event
) -> None:
    """Blocks until every record has been handled, or `stop` is set."""
    progress = _Progress(source)

    def picture() -> RenderableType:
        report = progress.metrics.report
        if not report.model:
            return "Warming up..."
        drift = drift_lines(report.drift) if report.drift else ()
        return Group(cluster_table(report.model, console.width), *drift)

    with (
        serving(progress.metrics, "127.0.0.1", 0, progress.page) as port,
        embedded.broker() as address,
        ThreadPoolExecutor(1) as thread,
    ):
        console.print(f"Watch it live at [bold]http://127.0.0.1:{port}/[/bold]")
        settings = ServiceSettings(
            **model.model_dump(include=set(DemoSettings.model_fields) - {"config"}),
            brokers=address,
            input_topic="demo",
        )
        # Here the classic protocol takes 3 s to join. Options for another Kafka do not apply.
        settings.kafka, settings.msk_region = {"group.protocol": "consumer"}, None
        service = Service(settings, embedded.topics(settings), "demo", progress.observe)
        running = thread.submit(service.run, stop)
        try:
            with Live(console=console, get_renderable=picture, refresh_per_second=1 / ROUND_S):
                feed(_paced(batches, progress, running), settings, embedded.topic("demo"))
                _wait(progress, running)
        finally:
            stop.set()
        running.result()
    if progress.handled and not progress.metrics.report.model:
        raise UserError("No record has features to cluster; `streammeans cluster` says why.")


def _paced(batches: Iterator[Batch], progress: _Progress, running: Future[None]) -> Iterator[Batch]:
    unread_bytes = 0
    for batch in batches:
        if running.done():
            return
        for offset, value in zip(batch.offsets, batch.values, strict=True):
            if unread_bytes > MAX_UNREAD_BYTES:
                _wait(progress, running)
                unread_bytes = 0
            yield Batch(0, [offset], [value])
            progress.sent += 1
            unread_bytes += len(value)
        time.sleep(ROUND_S)


def _wait(progress: _Progress, running: Future[None]) -> None:
    while progress.handled < progress.sent and not running.done():
        time.sleep(ROUND_S)
