"""Fields that are not features, taken from records as they are."""

import logging
from collections.abc import Sequence

from processor.features.paths import spellings
from processor.formats.json_scan import Scanner, read_token

log = logging.getLogger(__name__)


class Picker:
    def __init__(self, names: Sequence[str]) -> None:
        """`names` are whole paths."""
        self._fields = {name: list(spellings(name)) for name in names}
        self._scanner = Scanner([path for paths in self._fields.values() for path in paths])
        self._is_first = True

    def tokens(self, texts: Sequence[bytes]) -> dict[str, list[bytes]]:
        """For each field, its JSON in each record; empty where it is absent or null."""
        cells = self._scanner.scan(texts)
        found = {name: cells.first_tokens(paths) for name, paths in self._fields.items()}
        if self._is_first and texts:
            self._is_first = False
            for name in (name for name in found if not any(found[name])):
                log.warning("The first records have no field %r. Give its whole path.", name)
        return found

    def unquoted(self, texts: Sequence[bytes], name: str) -> list[bytes]:
        """A field in each record, as plain UTF-8 if it is a string."""
        tokens = self.tokens(texts)[name]
        if b"\\" in b"".join(tokens):
            return [read_token(t).encode() if t[:1] == b'"' else t for t in tokens]
        return [token.strip(b'"') for token in tokens]
