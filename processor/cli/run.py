"""streammeans run"""

import logging
import socket
from argparse import Namespace

from processor.cli.signals import stop_event
from processor.cli.start import load_start
from processor.kafka import errors, registry, topics
from processor.kafka.loop import Service
from processor.observe.metrics import Metrics
from processor.observe.page.live import LivePage
from processor.observe.server import serving
from processor.report import Report
from processor.settings import ServiceSettings

log = logging.getLogger(__name__)


def main(settings: ServiceSettings, _: Namespace) -> None:
    stop, metrics, known = stop_event(), Metrics(settings.group), load_start(settings)
    schemas = registry.connect(settings, settings.input_topic)
    page = LivePage(settings.input_topic) if settings.page == "on" else None

    def observe(report: Report) -> None:
        metrics.observe(report)
        if page:
            page.observe(report)

    with (
        serving(metrics, settings.http_host, settings.http_port, page) as port,
        errors.explained(settings.brokers, settings.group),
    ):
        log.info("Metrics are at http://%s:%d/metrics", settings.http_host, port)
        if page:
            log.info("The live page is at http://%s:%d/", settings.http_host, port)
        # No two live processes can hold the same port of the same host.
        replica = f"{socket.gethostname()}-{settings.http_host}-{port}"
        prepared = topics.prepare(settings)
        Service(settings, prepared, replica, observe, known, schemas).run(stop)
    log.info("Stopped")
