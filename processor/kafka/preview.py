"""A topic's opening, read without writing anything."""

import time
from contextlib import closing

from processor.errors import UserError
from processor.formats.decoder import Decoder
from processor.kafka import clients, errors, registry, topics
from processor.kafka.lookahead import Lookahead
from processor.opening import Opening
from processor.settings import PreviewSettings

# A strict filter on a long topic could take much longer to fill the opening.
MAX_READ_S = 20.0


def read_opening(settings: PreviewSettings) -> Opening:
    recipe, name = settings.recipe, settings.input_topic
    opening = Opening(
        recipe, Decoder(recipe, registry=registry.connect(settings, settings.input_topic))
    )
    with errors.explained(settings.brokers, settings.group):
        if not topics.exists(settings, name):
            raise UserError(f"The topic {name} does not exist on {settings.brokers}.")
        deadline = time.monotonic() + MAX_READ_S
        with closing(Lookahead(settings, clients.admin(settings), opening)) as lookahead:
            while not lookahead.catch_up() and time.monotonic() < deadline:
                pass
    if not len(opening):
        example = f" For example: {opening.objection.detail}." if opening.objection else ""
        raise UserError(f"No record in {name} has features to cluster.{example}")
    return opening
