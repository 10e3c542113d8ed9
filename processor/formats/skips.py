"""Records that are not for clustering: deletes, and those that --where filters out."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import compress

from processor.features import envelopes, paths
from processor.features.values import category_of
from processor.formats.json_scan import Cells, read_token
from processor.formats.records import Reason, Rejection

DELETE = Rejection(Reason.DELETE, "the row was deleted")


class Skips:
    def __init__(self, where: Sequence[str]) -> None:
        self._patterns: dict[str, list[str]] = defaultdict(list)
        for condition in where:
            name, _, pattern = condition.partition("=")
            self._patterns[name].append(paths.glob(pattern))
        self._places = {name: list(paths.spellings(name)) for name in self._patterns}
        self.paths = [*envelopes.DELETE_MARKS, *(p for ps in self._places.values() for p in ps)]

    def find(self, texts: Sequence[bytes], cells: Cells) -> dict[int, Rejection]:
        """By row. `cells` were scanned from `texts`, and have slots for all of `self.paths`."""
        skips: dict[int, Rejection] = {}
        for name, patterns in self._patterns.items():
            tokens = cells.first_tokens(self._places[name])
            failing = {token for token in set(tokens) if not _matches(token, patterns)}
            rejection = Rejection(Reason.FILTERED, f"it does not pass --where on {name!r}")
            skips |= {row: rejection for row, token in enumerate(tokens) if token in failing}
        for path, marks in envelopes.DELETE_MARKS.items():
            (rows,) = cells.spans[:, cells.slots[path], 1].nonzero()
            if not len(rows):
                continue
            tokens = cells.tokens(path, rows)
            marked = {token for token in set(tokens) if category_of(read_token(token)) in marks}
            for row in compress(rows.tolist(), map(marked.__contains__, tokens)) if marked else ():
                if envelopes.is_delete(read_token(texts[row])):
                    skips[row] = DELETE
        return skips


def _matches(token: bytes, patterns: list[str]) -> bool:
    text = category_of(read_token(token))
    return text is not None and any(fnmatchcase(text, pattern) for pattern in patterns)
