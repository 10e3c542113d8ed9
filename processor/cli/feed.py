"""streammeans feed FILE"""

import logging
from argparse import Namespace
from itertools import chain, islice

from processor.files.reader import read_batches
from processor.kafka import errors, topics
from processor.kafka.feed import feed
from processor.settings import InputSettings

log = logging.getLogger(__name__)


def main(settings: InputSettings, arguments: Namespace) -> None:
    batches = read_batches(arguments.file)
    first = list(islice(batches, 1))  # an unreadable file should not leave a topic behind
    with errors.explained(settings.brokers):
        sent = feed(chain(first, batches), settings, topics.ensure_input(settings))
    log.info("Sent %d records to %s", sent, settings.input_topic)
