"""A whole file in memory, for the batch commands."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from processor.features.layout import Layout
from processor.files.cluster import Rejections, read_ahead
from processor.formats import json_input
from processor.formats.records import Batch
from processor.model.distance import project
from processor.model.points import Points
from processor.model.recipe import Recipe
from processor.model.space import Space
from processor.opening import describe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    layout: Layout
    space: Space
    points: Points


def load(batches: Iterator[Batch], recipe: Recipe) -> Table:
    """Features, scale and wild readings are treated as the service treats them."""
    rejections, parts = Rejections(), []
    opening, batches = read_ahead(batches, recipe, rejections)
    layout = opening.choose_layout(is_final=True)
    for batch in batches:
        part, rejected = json_input.decode(batch, layout)
        parts.append(part)
        rejections.note(batch, rejected)
    rows = project(np.concatenate(parts), recipe.order)
    weights = np.ones(len(rows))
    space = Space.of(rows, weights, recipe)
    points, _ = space.tame_points(rows, weights)
    wild = len(rows) - len(points.rows)
    log.info(
        "%d records, %s, %d left out as wild. %s", len(rows), rejections, wild, describe(layout)
    )
    return Table(layout, space, points)
