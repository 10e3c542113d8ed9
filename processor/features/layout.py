"""Where in a record its features are."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

MAX_FEATURES = 16_384
# Squares of such values, and their sums over any stream, stay finite.
MAX_MAGNITUDE = 1e100


@dataclass(frozen=True)
class Layout:
    """The features' names in column order. A bare array's are its positions: "0", "1", ..."""

    names: tuple[str, ...]
    is_array: bool = False


@lru_cache(maxsize=16)
def array_layout(length: int) -> Layout:
    return Layout(tuple(map(str, range(length))), is_array=True)


def commonest(layouts: Iterable[Layout]) -> Layout:
    """The layout that most records have, whatever the order of their keys."""
    votes: Counter[tuple[frozenset[str], bool]] = Counter()
    first_seen: dict[tuple[frozenset[str], bool], Layout] = {}
    for layout, count in Counter(layouts).items():
        shape = frozenset(layout.names), layout.is_array
        votes[shape] += count
        first_seen.setdefault(shape, layout)
    return first_seen[votes.most_common(1)[0][0]]
