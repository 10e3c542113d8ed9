"""Where in a record its features and its time are. It is stored with the model."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from msgspec import Struct, structs

from processor.arrays import Floats
from processor.features.paths import Path, dotted, escaped

MAX_FEATURES = 16_384
# Squares of such values, and their sums over any stream, stay finite.
MAX_MAGNITUDE = 1e100


class TimeField(Struct, frozen=True, omit_defaults=True):
    path: Path
    day_first: bool | None = False  # in dates such as 01/02/2024; None if that is not known
    in_days: bool = False  # as a spreadsheet counts them


class Number(Struct, frozen=True, omit_defaults=True):
    path: Path
    usual: tuple[float, float] | None = None  # a placeholder outside this is a missing value
    placeholders: tuple[float, ...] = ()  # those that the first records had
    decimal_comma: bool = False  # in "1,234"
    base64: bool = False  # a database's decimal
    absent_is_zero: bool = False


class Category(Struct, frozen=True):
    """A column for each value: 1 in a record that has it, else 0. So a centroid holds shares."""

    path: Path
    values: tuple[str, ...]


class Layout(Struct, frozen=True, omit_defaults=True, cache_hash=True, dict=True):
    """The numbers' columns come first, then the categories'."""

    numbers: tuple[Number, ...] = ()
    categories: tuple[Category, ...] = ()
    lengths: tuple[tuple[Path, int], ...] = ()  # of the arrays that hold features
    missing: tuple[float, ...] = ()  # these are missing values in any field
    time: TimeField | None = None
    device: Path | None = None  # where the Kafka key does not name one
    format: str | None = None  # of the messages; None takes each as it looks
    left_out: tuple[Path, ...] = ()  # any other field has turned up since the choice

    @cached_property
    def paths(self) -> tuple[Path, ...]:
        return (*(each.path for each in self.numbers), *(each.path for each in self.categories))

    @cached_property
    def field_names(self) -> tuple[str, ...]:
        plain = list(map(dotted, self.paths))
        uses = Counter(plain)
        return tuple(
            name if uses[name] == 1 else escaped(path)
            for name, path in zip(plain, self.paths, strict=True)
        )

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Of the columns: `temp`, `action=checkout`, or for a bare array `0`, `1`, ..."""
        count = len(self.numbers)
        categories = zip(self.field_names[count:], self.categories, strict=True)
        shares = (f"{name}={value}" for name, category in categories for value in category.values)
        return (*self.field_names[:count], *shares)

    @cached_property
    def category_columns(self) -> list[slice]:
        columns, start = [], len(self.numbers)
        for category in self.categories:
            columns.append(slice(start, start + len(category.values)))
            start += len(category.values)
        return columns

    def columns_as(self, other: "Layout", rows: Floats) -> Floats:
        """Rows of these features in the columns of another layout; NaN in those that they lack."""
        places = {name: at for at, name in enumerate(self.names)}
        padded = np.insert(rows, len(self.names), np.nan, axis=-1)
        return padded.take([places.get(name, -1) for name in other.names], axis=-1)

    def lacks(self, other: "Layout") -> list[str]:
        """The features of another layout that were not in the records that this was chosen from."""
        seen = {*self.paths, *self.left_out}
        lengths = dict(self.lengths)
        arrays = (
            f"{dotted(path) or 'array'} of {length} values"
            for path, length in other.lengths
            if lengths.get(path, length) != length
        )
        return [*arrays, *(dotted(path) for path in other.paths if path not in seen)]

    def with_features_of(self, other: "Layout") -> "Layout":
        used = set(other.paths)
        unused = (path for path in (*self.paths, *self.left_out) if path not in used)
        return structs.replace(
            self,
            numbers=other.numbers,
            categories=other.categories,
            lengths=other.lengths,
            left_out=tuple(unused),
        )


@lru_cache(maxsize=16)
def array_layout(length: int) -> Layout:
    return Layout(tuple(Number((at,)) for at in range(length)), lengths=(((), length),))


def flat_layout(names: Sequence[str]) -> Layout:
    """Top-level numbers with these names; or a bare array, if they are its positions."""
    array = array_layout(len(names))
    return array if tuple(names) == array.names else Layout(tuple(Number((n,)) for n in names))
