"""Fields that turn up after the features were chosen."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from processor.features.example import Example
from processor.features.layout import Layout
from processor.features.paths import dotted
from processor.features.wishes import Wishes
from processor.formats.json_scan import read_token
from processor.formats.records import Records
from processor.model.model import Model
from processor.model.shard import Shard

# Keys that are themselves data would make newcomers without end.
MAX_REPORTED, MAX_NAME_CHARACTERS = 256, 200
MAX_LOOKS_AT_ONCE, MAX_LOOKS_REMEMBERED = 8, 10_000


@dataclass(frozen=True, kw_only=True)
class NewFields:
    event: Literal["new_fields"] = "new_fields"
    records: int
    features: list[str]
    generation: int

    def __str__(self) -> str:
        return f"After {self.records} records, fields that the model lacks came: {self.features}"


class Newcomers:
    """Looks at one record for each set of fields that it has not met."""

    def __init__(self, wishes: Wishes) -> None:
        self._wishes, self._extras_met = wishes, {0}

    def report(self, records: Records, span: slice, model: Model, shard: Shard) -> list[NewFields]:
        """For records that were just learned. The shard remembers what has been reported."""
        extras = records.extras[span]
        if self._wishes.features or (extras[0] in self._extras_met and (extras == extras[0]).all()):
            return []
        runs = np.flatnonzero(np.diff(extras, prepend=0))[::-1]
        firsts = dict(zip(extras[runs].tolist(), runs.tolist(), strict=True))
        unmet = sorted(firsts[each] for each in firsts.keys() - self._extras_met)
        if not unmet:
            return []
        if len(self._extras_met) > MAX_LOOKS_REMEMBERED:
            self._extras_met = {0}

        events, generation = [], model.current
        reported = {name for each in model.shards.values() for name in each.new_fields}
        for at in unmet[: MAX_LOOKS_AT_ONCE if len(reported) < MAX_REPORTED else 0]:
            self._extras_met.add(int(extras[at]))
            found = self._unknown_in(records.texts[span.start + at], generation.layout)
            if names := [name for name in found if name not in reported][:MAX_REPORTED]:
                reported.update(names)
                shard.new_fields += names
                before = model.records - len(extras) + at
                events.append(
                    NewFields(records=before, features=names, generation=generation.number)
                )
        return events

    def _unknown_in(self, text: bytes, layout: Layout) -> list[str]:
        example = Example.of(read_token(text), self._wishes)
        unknown = example.candidates.difference(layout.paths, layout.left_out, dict(layout.lengths))
        return [
            dotted(path)[:MAX_NAME_CHARACTERS]
            for path, value in example.values.items()
            if path in unknown and value is not None and int not in map(type, path)
        ]
