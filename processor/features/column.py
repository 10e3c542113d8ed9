"""One field across the first records."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from processor.arrays import Floats, Ints
from processor.features.example import Example, Vector
from processor.features.layout import MAX_MAGNITUDE
from processor.features.paths import Path
from processor.features.values import NUMBER, UNCLEAR_COMMA, category_of, number_of

MAX_CATEGORIES = 32
MAX_CATEGORY_CHARACTERS = 80
MAX_TEXT_AMONG_NUMBERS = 0.1  # each such record becomes a dead letter
SHORT_BASE64 = re.compile(r"([\w+/]{4})?[\w+/]{2}[\w+/=]{2}", re.A)


class Column:
    def __init__(self, path: Path, examples: Sequence[Example]) -> None:
        self.path = path
        self.values: list[Any] = [each.values.get(path) for each in examples]  # None where absent
        self.given: list[Any] = [value for value in self.values if value is not None]
        self.texts: list[str] = [value for value in self.given if isinstance(value, str) and value]

    @cached_property
    def vector(self) -> Vector | None:
        vectors = Counter(value for value in self.given if type(value) is Vector)
        return vectors.most_common(1)[0][0] if 2 * vectors.total() > len(self.given) else None

    @cached_property
    def paths(self) -> list[Path]:
        """Its own, or those of a vector's elements."""
        return (
            [(*self.path, at) for at in range(self.vector.length)] if self.vector else [self.path]
        )

    @cached_property
    def has_decimal_commas(self) -> bool:
        with_comma = (text for text in self.texts if "," in text and NUMBER.fullmatch(text))
        return not all(map(UNCLEAR_COMMA.fullmatch, with_comma))

    @cached_property
    def is_base64(self) -> bool:
        is_padded = any(text.endswith("=") for text in self.texts)
        # Three bytes need no padding, and look like any word of four letters.
        is_in_row = self.path[-2:-1] == ("after",) and len(set(self.texts)) > MAX_CATEGORIES
        return (is_padded or is_in_row) and 10 * self.count(SHORT_BASE64) > 9 * len(self.texts)

    @cached_property
    def _readings(self) -> list[float | None]:
        kinds = set(map(type, self.values))
        if kinds <= {float, int} and (int not in kinds or max(map(abs, self.values)) < 1e300):
            return self.values
        comma, base64 = self.has_decimal_commas, self.is_base64
        return [number_of(value, comma, base64) for value in self.values]

    @cached_property
    def numbers(self) -> Floats:
        """One for each record; NaN where it has none."""
        numbers = np.array(self._readings, float)
        return np.where(np.abs(numbers) <= MAX_MAGNITUDE, numbers, np.nan)

    @cached_property
    def known(self) -> Floats:
        return self.numbers[~np.isnan(self.numbers)]

    @cached_property
    def is_numeric(self) -> bool:
        others, count = self._readings.count(None), len(self.known)
        return others < count and others <= max(1, MAX_TEXT_AMONG_NUMBERS * (count + others))

    @cached_property
    def is_whole(self) -> bool:
        return self.is_numeric and not (self.known % 1).any()

    @property
    def is_empty(self) -> bool:
        return not len(self.known) and None not in self._readings

    @cached_property
    def categories(self) -> tuple[str, ...]:
        """Its usual values as they first came, or none if they are not few."""
        counts = Counter(filter(None, map(category_of, self.given)))
        common = {
            value: count
            for value, count in counts.most_common(MAX_CATEGORIES)
            if len(value) <= MAX_CATEGORY_CHARACTERS
        }
        do_repeat = len(counts) <= max(3, counts.total() / 2)
        is_few = do_repeat and sum(common.values()) >= 0.95 * counts.total()
        return tuple(value for value in counts if value in common) if is_few else ()

    def count(self, pattern: re.Pattern[str]) -> int:
        return sum(1 for text in self.texts if len(text) <= 80 and pattern.fullmatch(text))


def groups_of(labels: Sequence[Any]) -> Ints:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(str(label), len(numbers)) for label in labels])
