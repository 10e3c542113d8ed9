"""Feed the real service on the embedded broker, and draw its model as it learns."""

from collections.abc import Iterator
from concurrent.futures import wait
from threading import Event

from rich.console import Console, Group, RenderableType
from rich.live import Live

from processor.errors import UserError
from processor.formats.records import Batch
from processor.kafka import embedded
from processor.kafka.feed import feed
from processor.kafka.loop import Service
from processor.kafka.threads import in_background
from processor.observe.metrics import Metrics
from processor.observe.page.live import LivePage
from processor.observe.server import serving
from processor.observe.terminal import cluster_table, drift_lines
from processor.report import Report
from processor.settings import DemoSettings, ServiceSettings

ROUND_S = 0.1
# The embedded broker drops all but the last 5 MiB of a partition, read or not.
MAX_UNREAD_BYTES = 2**20
# About 5 s, which is well over the wait of a warm-up for more records.
MAX_IDLE_REPORTS = 50
LAST_SEND_S = 1.0  # for the sender to end before its broker does


class _Progress:
    def __init__(self, source: str) -> None:
        self.metrics, self.page = Metrics(), LivePage(source)
        self.sent = self._handled = self._idle_reports = 0

    def observe(self, report: Report) -> None:
        self.metrics.observe(report)
        self.page.observe(report)
        if report.commit:
            self._handled += report.commit.tally.messages
        self._idle_reports = 0 if report.commit else self._idle_reports + report.ready

    def catch_up(self, stop: Event) -> None:
        """Blocks until the service has handled all that was sent, or has gone idle.

        The count alone may never be reached: the embedded broker keeps what a failed commit wrote,
        which is then never reported, and a warm-up may wait for records that do not come.
        """
        self._idle_reports = 0
        while self._handled < self.sent and self._idle_reports < MAX_IDLE_REPORTS:
            if stop.wait(ROUND_S):
                return
        self.sent = self._handled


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

        def send() -> None:
            feed(_paced(batches, progress, stop), settings, embedded.topic("demo"))
            progress.catch_up(stop)
            if not (stop.is_set() or progress.metrics.report.model):
                raise UserError(
                    "No record has features to cluster; `streammeans cluster` says why."
                )

        # In the background, as a stop cannot end the read of a silent pipe.
        sending = in_background(send)
        sending.add_done_callback(lambda _: stop.set())
        try:
            with Live(console=console, get_renderable=picture, refresh_per_second=1 / ROUND_S):
                service.run(stop)
        finally:
            stop.set()
        if wait([sending], LAST_SEND_S).done:
            sending.result()


def _paced(batches: Iterator[Batch], progress: _Progress, stop: Event) -> Iterator[Batch]:
    unread_bytes = 0
    for batch in batches:
        for offset, value in zip(batch.offsets, batch.values, strict=True):
            if unread_bytes > MAX_UNREAD_BYTES:
                progress.catch_up(stop)
                unread_bytes = 0
            yield Batch(0, [offset], [value])
            progress.sent += 1
            unread_bytes += len(value)
        if stop.wait(ROUND_S):
            return
