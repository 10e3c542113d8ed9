"""Fields that are not features, taken from records as they are."""

from collections.abc import Iterable, Sequence

from processor.features.paths import Path
from processor.formats.json_scan import Scanner


class Picker:
    def __init__(self, fields: Iterable[Iterable[Path]]) -> None:
        """Each field is given as the paths at which it may be."""
        self._fields = list(map(list, fields))
        self._scanner = Scanner([path for paths in self._fields for path in paths])

    def tokens(self, texts: Sequence[bytes]) -> list[list[bytes]]:
        """For each field, its JSON in each record; empty where it is absent or null."""
        return list(map(self._scanner.scan(texts).first_tokens, self._fields))
