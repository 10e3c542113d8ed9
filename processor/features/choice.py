"""Choose the features from the first records, and give a reason for every field."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from processor.errors import UserError
from processor.features import names, paths, placeholders, roles
from processor.features.column import Column, groups_of
from processor.features.envelopes import THINGS_STACK
from processor.features.example import Example
from processor.features.layout import MAX_FEATURES, Category, Layout, Number, TimeField
from processor.features.paths import Path, dotted
from processor.features.roles import FEATURES, Role
from processor.features.scale import EMBEDDING_WIDTH
from processor.features.wishes import Wishes

# A field that a smaller share of records has is taken for a stray.
MIN_PRESENCE = 0.1
# A list is a fixed set of readings if this share of records agrees on its length.
MIN_AGREEMENT = 0.9
# Optional fields are dropped until no more records than this lack half the features.
MAX_TOO_SPARSE = 0.05
MAX_FIELDS_JUDGED = 2 * MAX_FEATURES
MAX_GROUPINGS = 8


@dataclass(frozen=True)
class Verdict:
    column: Column
    role: Role
    placeholders: Sequence[float] = ()


@dataclass(frozen=True)
class Choice:
    layout: Layout
    verdicts: list[Verdict]
    unmatched: list[str]  # what is wrong with --features


class Survey:
    """The columns of records that belong together."""

    def __init__(self, examples: Sequence[Example], wishes: Wishes) -> None:
        self._wishes, self._lengths = wishes, _usual_lengths(examples)
        if () in self._lengths:  # bare arrays of other lengths are bad records
            examples = [each for each in examples if _lengths(each).get(()) == self._lengths[()]]
        self._examples = examples
        presence = Counter(dict.fromkeys(max(examples, key=lambda e: len(e.values)).values, 0))
        for example in examples:
            presence.update(example.values.keys())
        # Keys that are themselves data could make as many columns as there are values.
        judged = {
            path for path, _ in presence.most_common(MAX_FIELDS_JUDGED * 100 // len(examples))
        }
        judged.update(path for path in presence if presence[path] >= MIN_PRESENCE * len(examples))
        self.columns = [Column(path, examples) for path in presence if path in judged]
        self._paths = [path for column in self.columns for path in column.paths]
        self._unmatched: list[str] = []
        keys = [example.key for example in examples]
        self._identities = {column: roles.identifies(column, keys) for column in self.columns}
        body = examples[0].body
        readings = (c for c in self.columns if c.path[: len(body)] == body)
        self._omits_zeros = body[-2:] == THINGS_STACK.body and all(
            0 not in c.given for c in readings
        )

    def time_columns(self) -> list[Column]:
        """Where to look for the event time: the readings' own comes before their envelope's."""
        if name := self._wishes.time_field:
            named = paths.select(name, self._paths)
            return [column for column in self.columns if column.path in named]
        body = self._examples[0].body
        return sorted(self.columns, key=lambda c: (c.path[: len(body)] != body, len(c.path)))

    def choose(self, time: TimeField | None, format_: str) -> Choice:
        wishes, wanted = self._wishes, self._wanted()
        ignored = {p for each in wishes.ignore or () for p in paths.select(each, self._paths)}
        judged = self._as_named(wanted) if wishes.features else self._by_default(time, ignored)
        numbers: list[Number] = []
        categories, verdicts = [], []
        for column, role in judged.items():
            members = [p for p in column.paths if p not in ignored and (p in wanted or not wanted)]
            seen: Sequence[float] = ()
            if role in FEATURES and not members:
                role = Role.IGNORED
            elif role is Role.CATEGORY:
                categories.append(Category(column.path, column.categories))
            elif role is Role.VECTOR:
                numbers += map(Number, members)
            elif role in FEATURES:
                numbers.append(self._number(column))
                seen = numbers[-1].placeholders
            elif time and column.path == time.path:
                role = Role.EVENT_TIME
            verdicts.append(Verdict(column, role, seen))

        ranks = {path: rank for rank, path in enumerate(wanted)}
        numbers.sort(key=lambda number: ranks.get(number.path, 0))
        arrays = {each.path[:-1] for each in numbers} | {each.path[:-1] for each in categories}
        lengths = self._lengths | {c.path: c.vector.length for c in self.columns if c.vector}
        layout = Layout(
            numbers=tuple(numbers),
            categories=tuple(categories),
            lengths=tuple(pair for pair in lengths.items() if pair[0] in arrays),
            missing=wishes.missing or (),
            time=time,
            device=self._device(),
            format=format_,
            left_out=tuple(v.column.path for v in verdicts if v.role not in {*FEATURES, Role.RARE}),
        )
        if len(layout.names) > MAX_FEATURES:
            raise UserError(
                f"The records have {len(layout.names)} features; the limit is {MAX_FEATURES}. "
                "Choose some with --features or --ignore."
            )
        return Choice(layout, verdicts, self._unmatched)

    def _device(self) -> Path | None:
        """The field that says whose a record is, unless the Kafka key does."""
        keys = [example.key for example in self._examples]
        if any(keys) and 2 * len(set(keys)) <= len(keys):
            return None
        present = [column.path for column in self.columns]
        # Devices are named in events, and a field may have been ignored to keep it private.
        ignored = {p for each in self._wishes.ignore or () for p in paths.select(each, present)}
        owners = [
            column
            for column in self.columns
            if column.path not in ignored
            if names.suggests(names.OWNER_ID, column.path) or self._identities[column] is Role.OWNER
        ]
        finest = max(owners, key=lambda column: len(set(map(str, column.given))), default=None)
        return finest.path if finest else None

    def _number(self, column: Column) -> Number:
        is_automatic = self._wishes.missing is None
        usual, seen = placeholders.find(column.numbers) if is_automatic else (None, ())
        spelling = column.has_decimal_commas, column.is_base64, self._omits_zeros
        return Number(column.path, usual, seen, *spelling)

    def _wanted(self) -> dict[Path, None]:
        """The paths that --features names, in its order."""
        wanted: dict[Path, None] = {}
        for pattern in self._wishes.features or ():
            if not (found := paths.select(pattern, self._paths)):
                close = get_close_matches(pattern, list(map(dotted, self._paths[:1000])), 1)
                hint = f" Did you mean {close[0]!r}?" if close else ""
                self._unmatched.append(f"--features names {pattern!r}, which no record has.{hint}")
            wanted |= dict.fromkeys(found)
        return wanted

    def _as_named(self, wanted: dict[Path, None]) -> dict[Column, Role]:
        judged = {}
        for column in self.columns:
            is_wanted = not wanted.keys().isdisjoint(column.paths)
            judged[column] = roles.as_feature(column) if is_wanted else Role.UNWANTED
            if judged[column] in (Role.TEXT, Role.UNCLEAR):
                name = dotted(column.path)
                self._unmatched.append(f"--features names {name!r}, but it is {judged[column]}.")
        return judged

    def _by_default(self, time: TimeField | None, ignored: set[Path]) -> dict[Column, Role]:
        examples, keys = self._examples, [example.key for example in self._examples]
        identities = self._identities
        owners = [c.values for c in self.columns if identities[c] in (Role.OWNER, Role.ID)]
        partitions = [example.partition for example in examples]
        groupings = [
            groups_of(partitions),
            groups_of(keys),
            *map(groups_of, owners[:MAX_GROUPINGS]),
        ]
        candidates = set().union(*{example.candidates for example in examples})

        def judge(column: Column) -> Role:
            if column.path not in candidates:
                return Role.IGNORED if column.paths[0] in ignored else Role.METADATA
            if self._is_in_list(column):
                return Role.IN_LIST
            if column.is_empty or len(column.given) < MIN_PRESENCE * len(examples):
                return Role.RARE
            if time and column.path == time.path:
                return Role.TIME
            role = identities[column] or roles.misleads(column, groupings)
            return role or roles.as_feature(column)

        judged = {column: judge(column) for column in self.columns}
        if FEATURES.isdisjoint(judged.values()):  # a ramp is a measurement if it is all there is
            return {c: Role.NUMBER if role is Role.COUNTER else role for c, role in judged.items()}
        taken = [column for column, role in judged.items() if role in FEATURES]
        if any(map(_is_embedding, taken)):
            return judged | {column: Role.BESIDE_VECTOR for column in taken if not column.vector}
        return judged | dict.fromkeys([] if self._omits_zeros else _too_optional(taken), Role.RARE)

    def _is_in_list(self, column: Column) -> bool:
        *outer, last = column.path or ("",)
        if any(isinstance(step, int) for step in outer):
            return True
        is_nested = isinstance(last, int) and bool(outer)
        return is_nested and not (tuple(outer) in self._lengths and column.is_numeric)


def _lengths(example: Example) -> dict[Path, int]:
    """Of the record's arrays."""
    lengths = {path[:-1]: path[-1] + 1 for path in example.values if path and type(path[-1]) is int}
    return lengths | {(): example.values[()].length} if () in example.values else lengths


def _usual_lengths(examples: Sequence[Example]) -> dict[Path, int]:
    seen: dict[Path, Counter[int]] = {}
    for example in examples:
        for path, length in _lengths(example).items():
            seen.setdefault(path, Counter())[length] += 1
    usual = {}
    for path, counts in seen.items():
        [(length, count)] = counts.most_common(1)
        if count >= MIN_AGREEMENT * counts.total() or not path:
            usual[path] = length
    return usual


def _is_embedding(column: Column) -> bool:
    is_named = names.suggests(names.EMBEDDING, column.path)
    return bool(
        column.vector
        and (is_named or (column.vector.is_unit and column.vector.length >= EMBEDDING_WIDTH))
    )


def _too_optional(taken: list[Column]) -> list[Column]:
    """The rarest fields, if with them ordinary records would have under half the features."""
    ordered = sorted(taken, key=lambda column: -len(column.given))
    has = np.array([[value is not None for value in column.values] for column in ordered])
    too_sparse = (2 * has.cumsum(axis=0) < np.arange(1, len(has) + 1)[:, None]).mean(axis=1)
    count = np.flatnonzero(too_sparse <= max(MAX_TOO_SPARSE, too_sparse.min()))[-1] + 1
    return ordered[count:]
