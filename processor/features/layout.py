"""Where in a record its features and its time are."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

MAX_FEATURES = 16_384
# Squares of such values, and their sums over any stream, stay finite.
MAX_MAGNITUDE = 1e100
# A field that is numeric in a smaller share of records is taken for a stray.
MIN_PRESENCE = 0.1


@dataclass(frozen=True)
class TimeField:
    name: str
    day_first: bool = False  # in dates such as 01/02/2024


@dataclass(frozen=True)
class Layout:
    """The features' names in column order. A bare array's are its positions: "0", "1", ..."""

    names: tuple[str, ...]
    is_array: bool = False
    time: TimeField | None = None

    def has_features_of(self, other: "Layout") -> bool:
        return self.is_array == other.is_array and set(self.names) == set(other.names)


@lru_cache(maxsize=16)
def array_layout(length: int) -> Layout:
    return Layout(tuple(map(str, range(length))), is_array=True)


def candidates(layouts: Iterable[Layout]) -> list[Layout]:
    """From each record's own layout: one with all the usual fields, then the commonest ones."""
    votes = Counter(layouts)
    objects = Counter({layout: n for layout, n in votes.items() if not layout.is_array})
    if 2 * objects.total() < votes.total():
        return [(votes - objects).most_common(1)[0][0]]
    presence: Counter[str] = Counter()
    for layout in sorted(objects, key=lambda each: -len(each.names)):  # the fullest sets the order
        presence.update(dict.fromkeys(layout.names, objects[layout]))
    least = MIN_PRESENCE * max(presence.values())
    usual = tuple(name for name, count in presence.items() if count >= least)
    return [Layout(usual[:MAX_FEATURES]), *(layout for layout, _ in objects.most_common(3))]
