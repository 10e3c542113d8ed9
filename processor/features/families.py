"""Records with unrelated sets of fields. Clustering them together would only tell them apart."""

import logging
import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from processor.errors import UserError
from processor.features import names
from processor.features.envelopes import TELEGRAF
from processor.features.example import Example, Vector
from processor.features.layout import Layout
from processor.features.paths import Path, dotted, escaped
from processor.features.values import number_of

log = logging.getLogger(__name__)

# Fewer records than this are strays, which become dead letters.
MIN_RIVAL_SHARE, MIN_RIVAL_RECORDS = 0.05, 3
MAX_FAMILIES = 100
FAMILIES_SHOWN = 20


# A record that is one named value. Unlike `pump-1` and `pump-2`, `temp` and `rpm` are unrelated.
VALUE_KEYS = {"value", "v", "state"}
NAME_KEYS = ("name", "__name__", "metric", "n", "entity_id", "tag")

Measurement = tuple[Path, str]  # where its name is, and a pattern for that


class Shape(NamedTuple):
    measurement: Measurement | None  # Telegraf's mem and disk share fields, yet are unrelated
    fields: frozenset[Path]
    numbers: frozenset[Path]


@dataclass
class Family:
    shape: Shape  # of its fullest record
    members: list[int]


def main_family(examples: Sequence[Example], current: Layout | None) -> list[Example]:
    """The records to go by. Raises UserError if the user has to choose, and has yet to."""
    families = _find(examples)
    complaint = _complaint(families, examples)
    if complaint and not current:
        raise UserError(complaint)
    main = families[0]
    if complaint and current:
        log.warning("%s\nThat needs `model reset`, or a new --group.", complaint)
        # Between kinds that are about as common, the model keeps to the one it began with.
        close = (each for each in families if 2 * len(each.members) > len(main.members))
        main = max(close, key=lambda each: len(each.shape.fields.intersection(current.paths)))
    return [examples[number] for number in sorted(main.members)]


def _find(examples: Sequence[Example]) -> list[Family]:
    """The largest first. A record joins the first that has most of its fields."""
    shapes = defaultdict(list)
    for number, example in enumerate(examples):
        shapes[_shape_of(example)].append(number)
    families: list[Family] = []
    for shape, members in sorted(shapes.items(), key=lambda item: -len(item[0].fields)):
        if family := next((each for each in families if _is_related(shape, each.shape)), None):
            family.members += members
        else:
            families.append(Family(shape, members))
            families.sort(key=lambda each: -len(each.members))
            del families[MAX_FAMILIES:]
    return sorted(families, key=lambda each: -len(each.members))


def _shape_of(example: Example) -> Shape:
    values = example.values
    fields = frozenset(path for path in example.readings if values[path] is not None)
    numbers = frozenset(path for path in fields if _is_number(values[path]))
    name = (*example.body[:-1], "name")
    if example.body[-1:] == TELEGRAF.body and isinstance(values.get(name), str):
        return Shape((name, escaped((values[name],))), fields, numbers)
    if len(numbers) == 1 and (value := min(numbers)) and value[-1] in VALUE_KEYS:
        for name in ((*value[:-1], key) for key in NAME_KEYS):
            if isinstance(values.get(name), str):
                return Shape((name, re.sub(r"\d+", "*", escaped((values[name],)))), fields, numbers)
    return Shape(None, fields, numbers)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, Vector) or number_of(value) is not None


def _is_related(shape: Shape, fuller: Shape) -> bool:
    if shape.measurement or fuller.measurement:
        return shape.measurement == fuller.measurement
    # Events of one stream may each have a number of their own, but hardly two.
    if min(len(shape.numbers), len(fuller.numbers)) > 1 and shape.numbers.isdisjoint(
        fuller.numbers
    ):
        return False
    return 2 * len(shape.fields & fuller.fields) > len(shape.fields)


def _complaint(families: list[Family], examples: Sequence[Example]) -> str | None:
    """What to tell the user, if the largest family is not plainly the one that they mean."""
    main, *rivals = families
    if main.shape.numbers:  # then heartbeats and log lines are strays
        rivals = [rival for rival in rivals if rival.shape.numbers]
    others = sum(len(rival.members) for rival in rivals)
    is_many = others >= max(MIN_RIVAL_RECORDS, MIN_RIVAL_SHARE * len(examples))
    if not is_many and not (main.shape.measurement and any(r.shape.measurement for r in rivals)):
        return None
    lines = [
        "The input mixes records with unrelated fields. Name some with --features, or one kind:"
    ]
    for family in [main, *rivals][:FAMILIES_SHOWN]:
        condition = _filter(family, examples)
        option = shlex.quote(condition) if condition.isprintable() else repr(condition)
        fields = sorted(map(dotted, family.shape.fields))
        listed = f"{fields[:6]}" + (" and more" if fields[6:] else "")
        lines.append(f"  --where {option}  ({len(family.members)} records with {listed})")
    return "\n".join(lines)


def _filter(family: Family, examples: Sequence[Example]) -> str:
    """The condition that best tells a family from the rest: a text value, or having a field."""
    if measurement := family.shape.measurement:
        return f"{escaped(measurement[0])}={measurement[1]}"
    step, inside = 1 + len(examples) // 500, set(family.members)
    own = [examples[number].values for number in family.members[::step]]
    rest = [each.values for number, each in enumerate(examples) if number not in inside][::step]

    def mistakes(path: Path, text: str | None) -> int:
        def passes(values: dict[Path, Any]) -> bool:
            return values.get(path) is not None if text is None else values.get(path) == text

        return len(own) - sum(map(passes, own)) + sum(map(passes, rest))

    # On a tie the first wins, so text that only happens to be the same so far comes last.
    fields = sorted(
        family.shape.fields, key=lambda path: (path not in family.shape.numbers, str(path))
    )
    texts = [
        (p, v) for p, v in list(own[0].items())[:200] if isinstance(v, str) and v.isprintable()
    ]
    kinds = [(path, text) for path, text in texts if names.suggests(names.KIND, path)]
    conditions: list[tuple[Path, str | None]] = [
        *kinds,
        *((path, None) for path in fields[:200]),
        *texts,
    ]
    path, text = min(conditions, key=lambda condition: mistakes(*condition))
    return f"{escaped(path or (0,))}={'*' if text is None else escaped((text,))}"
