"""Decode, learn, encode: the one path that topics and files share."""

from dataclasses import dataclass

from processor.formats import json_input, json_output
from processor.formats.records import Batch, Rejection, without
from processor.model.model import Model
from processor.model.recipe import Recipe


@dataclass(frozen=True)
class Result:
    """Each record of a batch has either an output or a rejection."""

    outputs: list[bytes | None]
    rejections: dict[int, Rejection]  # by position
    cost: float = 0.0  # the sum of squared distances


def process(batch: Batch, model: Model, recipe: Recipe) -> Result | None:
    """Account for every record, and move the batch's shard past them.

    Returns None, with nothing changed, if a record has to wait for the first generation.
    """
    result = _label(batch, model) if model.generation else _reject_all(batch, recipe)
    if result:
        model.shard(batch.partition).next_offset = batch.offsets[-1] + 1
    return result


def _label(batch: Batch, model: Model) -> Result:
    assert model.generation
    rows, rejections = json_input.decode(batch, model.generation.layout)
    assignments = model.learn(batch.partition, rows)
    outputs: list[bytes | None] = [
        *json_output.encode(
            assignments,
            model.generation.number,
            batch.partition,
            without(batch.offsets, rejections),
            without(batch.values, rejections),
        )
    ]
    for position in sorted(rejections):
        outputs.insert(position, None)
    return Result(outputs, rejections, float((assignments.distances**2).sum()))


def _reject_all(batch: Batch, recipe: Recipe) -> Result | None:
    """Records that no model could label need not wait for one."""
    rejections = {}
    for position, value in enumerate(batch.values):
        verdict = batch.rejections.get(position) or json_input.layout_of(value, recipe.features)
        if not isinstance(verdict, Rejection):
            return None
        rejections[position] = verdict
    return Result([None] * len(batch.values), rejections)
