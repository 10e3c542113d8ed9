"""A whole file in memory, for the batch commands."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from processor.features.account import describe
from processor.features.layout import Layout
from processor.files.start import Rejections, read_ahead
from processor.formats.decoder import Decoder
from processor.formats.records import Batch
from processor.model.distance import project
from processor.model.points import Points
from processor.model.recipe import Recipe
from processor.model.space import Space

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    layout: Layout
    space: Space
    points: Points


def load(batches: Iterator[Batch], recipe: Recipe) -> Table:
    """Features, scale and wild readings are treated as the service treats them."""
    rejections, decoder, parts = Rejections(), Decoder(recipe), []
    opening, batches = read_ahead(batches, recipe, decoder, rejections)
    choice = opening.choose(is_final=True)
    layout = choice.layout
    for batch in batches:
        records, _, rejected = decoder.decode(batch, layout)
        parts.append(records.rows)
        rejections.note(batch, rejected)
    rows = project(np.concatenate(parts), recipe.order)
    weights = np.ones(len(rows))
    space = Space.of(rows, weights, layout, recipe)
    points, _ = space.tame_points(rows, weights)
    wild = len(rows) - len(points.rows)
    log.info(
        "%d records, %s, %d left out as wild.\n%s", len(rows), rejections, wild, describe(choice)
    )
    return Table(layout, space, points)
