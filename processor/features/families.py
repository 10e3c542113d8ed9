"""Records with unrelated sets of fields. Clustering them together would only tell them apart."""

import logging
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from processor.errors import UserError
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


@dataclass
class Family:
    measurement: str  # Telegraf's mem, swap and disk share field names, yet are unrelated
    fields: frozenset[Path]  # of its fullest record
    members: list[int] = field(default_factory=list)


def main_family(examples: Sequence[Example], current: Layout | None) -> list[Example]:
    """The records to go by. Raises UserError if the user has to choose, and has yet to."""
    families = _find(examples)
    complaint = _complaint(families, examples)
    if complaint and not current:
        raise UserError(complaint)
    main = families[0]
    if complaint and current:
        log.warning("%s\nThat needs a new --group.", complaint)
        # Between kinds that are about as common, the model keeps to the one it began with.
        close = (each for each in families if 2 * len(each.members) > len(main.members))
        main = max(close, key=lambda each: len(each.fields.intersection(current.paths)))
    return [examples[number] for number in sorted(main.members)]


def _find(examples: Sequence[Example]) -> list[Family]:
    """The largest first. A record joins the first that has most of its fields."""
    shapes = defaultdict(list)
    for number, example in enumerate(examples):
        is_telegraf = example.body[-1:] == TELEGRAF.body
        measurement = example.values.get((*example.body[:-1], "name")) if is_telegraf else None
        shapes[str(measurement or ""), example.readings].append(number)
    families: list[Family] = []
    for (measurement, fields), members in sorted(shapes.items(), key=lambda s: -len(s[0][1])):
        for family in families:
            is_related = measurement or 2 * len(fields & family.fields) > len(fields)
            if is_related and measurement == family.measurement:
                family.members += members
                break
        else:
            families.append(Family(measurement, fields, members))
            families.sort(key=lambda each: -len(each.members))
            del families[MAX_FAMILIES:]
    return sorted(families, key=lambda each: -len(each.members))


def _complaint(families: list[Family], examples: Sequence[Example]) -> str | None:
    """What to tell the user, if the largest family is not plainly the one that they mean."""
    main, *rivals = families
    if _has_numbers(main, examples):  # then heartbeats and log lines are strays
        rivals = [rival for rival in rivals if _has_numbers(rival, examples)]
    others = sum(len(rival.members) for rival in rivals)
    is_many = others >= max(MIN_RIVAL_RECORDS, MIN_RIVAL_SHARE * len(examples))
    if not is_many and not any(rival.measurement for rival in rivals):
        return None
    lines = ["The input mixes records with unrelated fields. Choose one kind:"]
    for family in [main, *rivals][:FAMILIES_SHOWN]:
        option = shlex.quote(_filter(family, examples))
        fields = sorted(map(dotted, family.fields))
        listed = f"{fields[:6]}" + (" and more" if fields[6:] else "")
        lines.append(f"  --where {option}  ({len(family.members)} records with {listed})")
    return "\n".join(lines)


def _has_numbers(family: Family, examples: Sequence[Example]) -> bool:
    values = map(examples[family.members[0]].values.get, family.fields)
    return any(type(v) is Vector or (v is not None and number_of(v) is not None) for v in values)


def _filter(family: Family, examples: Sequence[Example]) -> str:
    """The condition that best tells a family from the rest: a text value, or having a field."""
    step, inside = 1 + len(examples) // 500, set(family.members)
    own = [examples[number].values for number in family.members[::step]]
    rest = [each.values for number, each in enumerate(examples) if number not in inside][::step]

    def mistakes(path: Path, text: str | None) -> int:
        def passes(values: dict[Path, Any]) -> bool:
            return values.get(path) is not None if text is None else values.get(path) == text

        return len(own) - sum(map(passes, own)) + sum(map(passes, rest))

    first = list(own[0].items())[:200]
    conditions: list[tuple[Path, str | None]] = [
        (path, value) for path, value in first if isinstance(value, str) and value.isprintable()
    ]
    conditions += [(path, None) for path, _ in first]
    path, text = min(conditions, key=lambda condition: mistakes(*condition))
    return f"{escaped(path or (0,))}={'*' if text is None else escaped((text,))}"
