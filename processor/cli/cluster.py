"""streammeans cluster FILE"""

import logging
import os
import sys
from argparse import Namespace
from pathlib import Path

import msgspec

from processor.cli.start import load_start
from processor.files.cluster import cluster
from processor.files.reader import read_batches
from processor.observe.page.file_report import FileReport, finely
from processor.report import Report
from processor.settings import ClusterSettings
from processor.state import model_file

log = logging.getLogger(__name__)


def main(settings: ClusterSettings, arguments: Namespace) -> None:
    known = load_start(settings)
    page = FileReport(arguments.file.name)
    with Path(settings.events or os.devnull).open("wb") as events_file:

        def observe(report: Report) -> None:
            events = report.commit.tally.events if report.commit else []
            events_file.write(msgspec.json.Encoder().encode_lines(events))
            for event in events:
                log.info("%s", event)
            if settings.report:
                page.observe(report)

        batches = read_batches(arguments.file, progress=not sys.stdout.isatty())
        batches = finely(batches) if settings.report else batches
        model = cluster(batches, settings, sys.stdout.buffer, observe, known)
    if settings.save_model:
        settings.save_model.write_text(model_file.dumps(model), encoding="utf-8")
    if settings.report:
        settings.report.write_bytes(page.html())
