"""Decode, learn, encode: the one path that topics and files share."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from processor.features.layout import Layout
from processor.formats import event_time, json_input, json_output
from processor.formats.records import Batch, Rejection, without
from processor.model.model import Model

# A record from further in the future than this has a broken clock.
MAX_AHEAD_S = 86_400


@dataclass(frozen=True)
class Result:
    """A stretch of a batch. Each of its records has either an output or a rejection."""

    span: slice
    outputs: list[bytes | None]
    rejections: dict[int, Rejection]  # by position in the batch
    cost: float = 0.0


def must_wait(batch: Batch, model: Model) -> bool:
    """Good records wait for the first generation. Those that no model could label need not."""
    if model.generation:
        return False
    return len(json_input.hopeless(batch, model.recipe.features)) < len(batch.values)


def process(batch: Batch, model: Model) -> Iterator[Result]:
    """Account for every record, moving the batch's shard past each stretch as it is yielded.

    After each, the caller reviews the model if that is due.
    """
    shard, size = model.shard(batch.partition), len(batch.values)
    if not model.generation:
        shard.next_offset = batch.offsets[-1] + 1
        yield Result(
            slice(0, size), [None] * size, json_input.hopeless(batch, model.recipe.features)
        )
        return

    layout = model.generation.layout
    rows, rejections = json_input.decode(batch, layout)
    positions = without(range(size), rejections)
    offsets, values = without(batch.offsets, rejections), without(batch.values, rejections)
    start = done = 0
    while start < size:
        time_s = partial(_time_s, batch, layout, positions[done:])
        learned = model.learn(batch.partition, rows[done:], time_s)
        outputs: list[bytes | None] = [
            *json_output.encode(learned, batch.partition, offsets[done:], values[done:])
        ]
        done += len(outputs)
        stop = positions[done] if done < len(rows) else size
        rejected = {at: rejections[at] for at in sorted(rejections) if start <= at < stop}
        for position in rejected:
            outputs.insert(position - start, None)
        shard.next_offset = batch.offsets[stop - 1] + 1
        yield Result(slice(start, stop), outputs, rejected, learned.cost)
        start = stop


def _time_s(batch: Batch, layout: Layout, positions: Sequence[int], row: int) -> float:
    """A record's own time if it has such a field, else Kafka's. A file may have neither."""
    if layout.time:
        seconds = event_time.read(batch.values[positions[row]], layout.time)
    else:
        seconds = batch.timestamps_ms[positions[row]] / 1000 if batch.timestamps_ms else 0
    return seconds if 0 < seconds < time.time() + MAX_AHEAD_S else math.nan
