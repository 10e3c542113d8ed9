"""The first records of a stream, from which warm-up chooses features, scale and centroids."""

import logging
from collections import Counter
from dataclasses import replace
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from processor.arrays import Floats
from processor.errors import TooEarlyError
from processor.features import families
from processor.features.account import describe
from processor.features.choice import Choice, Survey
from processor.features.example import Example
from processor.features.layout import Layout, TimeField
from processor.formats import event_time
from processor.formats.decoder import Decoder
from processor.formats.records import Batch, Headers, Records, Rejection
from processor.formats.screening import Hopeful, screen
from processor.model.ids import Event
from processor.model.model import Model
from processor.model.recipe import Recipe
from processor.model.sample import wanted_rows

log = logging.getLogger(__name__)

MAX_BYTES = 64 * 2**20
MAX_VALUES_SURVEYED = 500_000
PIECE_BYTES = 2**18


class _Message(NamedTuple):
    negated_rank: int  # the usable records before it in its partition
    negated_partition: int
    offset: int
    value: bytes
    key: bytes | None
    headers: Headers | None
    records: int
    size: int


class Opening:
    """Keeps the earliest usable records, evenly from all partitions however they arrive."""

    def __init__(self, recipe: Recipe, decoder: Decoder) -> None:
        self.full_partitions: set[int] = set()
        self.objection: Rejection | None = None  # to the last record that was of no use
        self._recipe, self._decoder, self._wanted_rows = recipe, decoder, wanted_rows(recipe.k)
        # Some will not fit the layout that wins. Spares keep those from changing the model.
        self._capacity = self._wanted_rows * 5 // 4
        self._latest_first: list[_Message] = []
        self._records = self._bytes = 0
        self._taken: Counter[int] = Counter()

    @staticmethod
    def may_be_incomplete(model: Model) -> bool:
        """Whether the stream is so young that its features may yet turn out to be others."""
        if not model.generation:
            return True
        return model.records < wanted_rows(model.recipe.k) and not model.generation.is_from_file

    def __len__(self) -> int:
        return self._records

    def add(self, whole: Batch) -> None:
        for batch in whole.pieces(PIECE_BYTES):
            if batch.partition in self.full_partitions:
                return
            sizes: dict[int, list[int]] = {}
            for verdict in screen(batch, self._decoder):
                if isinstance(verdict, Hopeful):
                    sizes.setdefault(verdict.position, []).append(verdict.size)
                else:
                    self.objection = verdict.rejection
            for position in sorted(sizes):
                self._keep(batch, position, sizes[position])

    def _keep(self, batch: Batch, position: int, sizes: list[int]) -> None:
        if batch.partition in self.full_partitions:
            return
        rank, value = self._taken[batch.partition], batch.values[position]
        key, headers = (each[position] if each else None for each in (batch.keys, batch.headers))
        place = (-rank, -batch.partition, batch.offsets[position])
        message = _Message(*place, value, key, headers, len(sizes), max(sum(sizes), len(value)))  # type: ignore[arg-type]
        heappush(self._latest_first, message)
        self._taken[batch.partition] += message.records
        self._records, self._bytes = self._records + message.records, self._bytes + message.size
        while len(self._latest_first) > 1 and (
            self._records - self._latest_first[0].records >= self._capacity
            or self._bytes > MAX_BYTES
        ):
            dropped = heappop(self._latest_first)
            self._records, self._bytes = self._records - dropped.records, self._bytes - dropped.size
            self.full_partitions.add(-dropped.negated_partition)

    def choose(self, is_final: bool, current: Layout | None = None) -> Choice:
        """Needs at least one record. `is_final` says that no later look will follow.

        Raises UserError if the user has to decide, unless the service is running with `current`.
        """
        recipe, messages = self._recipe, self._in_order()
        format_name = recipe.format or self._decoder.catalogue.detect(
            [(message.value, message.headers) for message in messages]
        )
        examples = self._examples(messages, format_name)
        if not recipe.features:
            examples = families.main_family(examples, current)
        survey = Survey(examples[: self._wanted_rows], recipe)
        choice = survey.choose(self._time_field(survey), format_name)
        if choice.unmatched and (is_final or not choice.layout.paths):
            raise TooEarlyError(" ".join(choice.unmatched))
        if not choice.layout.paths:
            raise TooEarlyError(
                f"No field looks like a feature. Name some with --features.\n{describe(choice)}"
            )
        if not len(self._decode(choice.layout)):
            raise TooEarlyError(f"No record has half of these features:\n{describe(choice)}")
        for problem in choice.unmatched:
            log.warning("%s", problem)
        return choice

    def reads_alike(self, one: Layout, other: Layout) -> bool:
        if (one.names, one.time) != (other.names, other.time):
            return False
        return np.array_equal(self._decode(one).rows, self._decode(other).rows, equal_nan=True)

    def warm_up(self, model: Model, choice: Choice) -> list[Event]:
        layout = choice.layout
        records = self._decode(layout)
        records = records[np.arange(min(len(records), self._wanted_rows))]
        log.info(
            "Warming up on %d records in %s.\n%s", len(records), layout.format, describe(choice)
        )
        messages = self._in_order()
        places = [
            (-messages[at].negated_partition, messages[at].offset) for at in records.positions
        ]
        if not model.generation:
            return model.warm_up(records.rows, layout, read_ahead=dict(places))
        is_learned = [
            p in model.shards and offset < model.shards[p].next_offset for p, offset in places
        ]
        old_rows = _aligned(self._decode(model.generation.layout), to=records)
        return model.warm_up_again(
            records.rows, layout, dict(places), old_rows, np.array(is_learned)
        )

    def _in_order(self) -> list[_Message]:
        return sorted(self._latest_first, key=lambda message: message[:2], reverse=True)

    def _decode(self, layout: Layout) -> Records:
        return self._decoder.decode(_as_batch(self._in_order()), layout).records

    def _examples(self, messages: list[_Message], format_name: str) -> list[Example]:
        examples, values = [], 0
        for verdict in screen(_as_batch(messages), self._decoder, Layout(format=format_name)):
            if isinstance(verdict, Hopeful) and verdict.example:
                message = messages[verdict.position]
                examples.append(
                    replace(verdict.example, partition=-message.negated_partition, key=message.key)
                )
                if (values := values + len(verdict.example.values)) > MAX_VALUES_SURVEYED:
                    break
        if not examples:
            raise TooEarlyError(
                f"The messages look like {format_name}, but are not. Give --format."
            )
        return examples

    def _time_field(self, survey: Survey) -> TimeField | None:
        name = self._recipe.time_field
        time = event_time.find(survey.time_columns(), is_named=bool(name))
        if name and not time:
            raise TooEarlyError(
                f"--time-field names {name!r}, but few records or none have a time there."
            )
        return time


def _as_batch(messages: list[_Message]) -> Batch:
    *_, values, keys, headers, _, _ = zip(*messages, strict=True)
    return Batch(0, range(len(messages)), list(values), keys=keys, headers=headers)


def _aligned(records: Records, to: Records) -> Floats:
    """The rows of the same records as `to`; all NaN for one that `records` lacks."""
    places = [
        zip(each.positions.tolist(), each.indexes.tolist(), strict=True) for each in (records, to)
    ]
    rows_at = {place: row for row, place in enumerate(places[0])}
    padded = np.vstack([records.rows, np.full(records.rows.shape[1], np.nan)])
    return padded[[rows_at.get(place, -1) for place in places[1]]]
