"""streammeans cluster FILE"""

import logging
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import msgspec

from processor.cli.start import load_start
from processor.files.cluster import cluster
from processor.files.reader import read_batches
from processor.settings import ClusterSettings
from processor.state import model_file

log = logging.getLogger(__name__)


def main(settings: ClusterSettings, arguments: Namespace) -> None:
    known = load_start(settings)
    with Path(settings.events or os.devnull).open("wb") as events_file:

        def announce(events: Sequence[object]) -> None:
            events_file.write(msgspec.json.Encoder().encode_lines(events))
            for event in events:
                log.info("%s", event)

        batches = read_batches(arguments.file)
        model = cluster(
            batches, settings.recipe, sys.stdout.buffer, announce, known, settings.carry
        )
    if settings.save_model:
        settings.save_model.write_text(model_file.dumps(model), encoding="utf-8")
