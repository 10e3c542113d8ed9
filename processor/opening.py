"""The first records of a stream, from which warm-up chooses features, scale and centroids."""

import logging
from dataclasses import replace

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
from processor.formats.earliest import Earliest, Message, as_batch
from processor.formats.json_scan import read_token
from processor.formats.records import Batch, Records, Rejection
from processor.formats.screening import Hopeful, screen
from processor.model.ids import Event
from processor.model.model import Model
from processor.model.recipe import Recipe
from processor.model.sample import wanted_rows

log = logging.getLogger(__name__)

MAX_VALUES_SURVEYED = 500_000
PIECE_BYTES = 2**18


class Opening:
    def __init__(self, recipe: Recipe, decoder: Decoder) -> None:
        self.objection: Rejection | None = None  # to the last record that was of no use
        self._recipe, self._decoder, self._wanted_rows = recipe, decoder, wanted_rows(recipe.k)
        # Some will not fit the layout that wins. Spares keep those from changing the model.
        self._earliest = Earliest(self._wanted_rows * 5 // 4)
        self.full_partitions = self._earliest.full_partitions
        self._decoded: dict[Layout, Records] = {}

    @staticmethod
    def may_be_incomplete(model: Model) -> bool:
        """Whether the stream is so young that its features may yet turn out to be others."""
        if not (generation := model.generation):
            return True
        is_young = model.records - generation.first_record < wanted_rows(model.recipe.k)
        return is_young and not generation.has_settled_features and not model.is_frozen

    def __len__(self) -> int:
        return self._earliest.records

    def add(self, whole: Batch) -> None:
        for batch in whole.pieces(PIECE_BYTES):
            if batch.partition in self.full_partitions:
                return
            self._decoded.clear()
            sizes: dict[int, list[int]] = {}
            for verdict in screen(batch, self._decoder):
                if isinstance(verdict, Hopeful):
                    sizes.setdefault(verdict.position, []).append(verdict.size)
                else:
                    self.objection = verdict.rejection
            for at, each in sorted(sizes.items()):
                value, place = batch.values[at], (batch.partition, batch.offsets[at])
                key, headers = (
                    (batch.keys[at] if batch.keys else None),
                    (batch.headers[at] if batch.headers else None),
                )
                size = max(sum(each), len(value))
                self._earliest.offer(Message(*place, value, key, headers, len(each), size))

    def choose(self, is_final: bool, current: Layout | None = None) -> Choice:
        """Needs at least one record. `is_final` says that no later look will follow.

        `current` is the layout in use, if any. Raises UserError if the user has to decide.
        """
        recipe, messages = self._recipe, self._earliest.in_order()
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
        messages = self._earliest.in_order()
        places = [(messages[at].partition, messages[at].offset) for at in records.positions]
        if not model.generation:
            return model.warm_up(records.rows, layout, read_ahead=dict(places))
        is_learned = [
            p in model.shards and offset < model.shards[p].next_offset for p, offset in places
        ]
        old_rows = _aligned(self._decode(model.generation.layout), to=records)
        return model.warm_up_again(
            records.rows, layout, dict(places), old_rows, np.array(is_learned)
        )

    def _decode(self, layout: Layout) -> Records:
        if layout not in self._decoded:
            batch = as_batch(self._earliest.in_order())
            self._decoded[layout] = self._decoder.decode(batch, layout).records
        return self._decoded[layout]

    def _examples(self, messages: list[Message], format_name: str) -> list[Example]:
        examples, values = [], 0
        for verdict in screen(as_batch(messages), self._decoder, Layout(format=format_name)):
            if isinstance(verdict, Hopeful) and verdict.text:
                message = messages[verdict.position]
                example = Example.of(read_token(verdict.text), self._recipe)
                examples.append(replace(example, partition=message.partition, key=message.key))
                if (values := values + len(example.values)) > MAX_VALUES_SURVEYED:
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


def _aligned(records: Records, to: Records) -> Floats:
    """The rows of the same records as `to`; all NaN for one that `records` lacks."""
    places = [
        zip(each.positions.tolist(), each.indexes.tolist(), strict=True) for each in (records, to)
    ]
    rows_at = {place: row for row, place in enumerate(places[0])}
    padded = np.vstack([records.rows, np.full(records.rows.shape[1], np.nan)])
    return padded[[rows_at.get(place, -1) for place in places[1]]]
