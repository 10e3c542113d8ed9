"""A weighted sample of the recent stream: priority sampling (Duffield, Lund and Thorup, 2007).

A row's priority is its importance over a uniform draw, doubled for each half-life of the model's
age, and the highest are kept. The draw is a hash of the partition and the row's number in it, so
neither batching nor bad records change the sample, and merging the same rows twice is harmless.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from processor.arrays import Floats, Ints
from processor.compiled import kernel

USUAL_MAX_BYTES, MAX_BYTES = 32 * 2**20, 128 * 2**20
# With fewer, a search of wide rows fits their noise, and leaves centres that win no later record.
ENOUGH_ROWS_PER_CLUSTER = 40
# Surprising rows are likelier to be kept, but a trickle of wild ones must not crowd out the rest.
MAX_IMPORTANCE = 100.0
# Older rows are ignored: however light, a far regime that has gone would keep its cluster.
HORIZON_HALF_LIVES = 3.0
# A commit searches every piece once for each partition.
MAX_LOOSE_PIECES = 4

# Priority and importance are logarithms to base 2; the priority would overflow otherwise.
TAG = np.dtype(
    [
        ("partition", "<i8"),
        ("number", "<i8"),
        ("age", "<f8"),
        ("importance", "<f8"),
        ("priority", "<f8"),
    ]
)


def wanted_rows(k: int | None) -> int:
    return max(8192, 128 * (k or 0))


@dataclass(frozen=True)
class Piece:
    """Some rows of a sample."""

    lineage: int  # the generation that began the sample
    threshold: float  # every row with a higher priority was kept
    rows: Floats  # (n, d) in the input's units
    tags: NDArray[np.void]  # (n,) of TAG


class Sample:
    def __init__(self, lineage: int, width: int, k: int | None) -> None:
        self.lineage, self._width = lineage, width
        self._pieces = [Piece(lineage, -np.inf, np.empty((0, width)), np.empty(0, TAG))]
        self._threshold, self._untrimmed = -np.inf, 0
        self.fit_to(k)

    def fit_to(self, k: int | None) -> None:
        usual, most = (size // (8 * self._width) for size in (USUAL_MAX_BYTES, MAX_BYTES))
        enough = min(ENOUGH_ROWS_PER_CLUSTER * (k or 64), most)
        self._capacity = min(wanted_rows(k), max(usual, enough, 4 * (k or 64)))

    def __bool__(self) -> bool:
        return any(len(piece.rows) for piece in self._pieces)

    def offer(
        self, rows: Floats, surprises: Floats, partition: int, first: int, age: float, seed: int
    ) -> None:
        """`surprises` are the rows' costs over the typical cost. They are numbered from `first`."""
        kept, importances, priorities = _select(
            surprises,
            first,
            np.uint64((seed * 1_000_003 + partition) % 2**64),
            self._threshold - age,
        )
        if len(kept):
            tags = np.empty(len(kept), TAG)
            tags["partition"], tags["number"], tags["age"] = partition, first + kept, age
            tags["importance"], tags["priority"] = importances, priorities + age
            self.merge(Piece(self.lineage, self._threshold, rows[kept], tags))

    def merge(self, piece: Piece) -> None:
        if piece.lineage == self.lineage:
            self._pieces.append(piece)
            self._threshold = max(self._threshold, piece.threshold)
            self._untrimmed += len(piece.rows) + 8  # tiny pieces cost more than their rows
            if self._untrimmed > self._capacity // 2:
                self._trim()

    def weighted(self, age: float) -> tuple[Floats, Floats]:
        """Rows, and how many present-day records each stands for."""
        whole = self._trim()
        tags = whole.tags
        recent = tags["age"] >= tags["age"].max(initial=0) - HORIZON_HALF_LIVES
        weights = np.exp2(np.maximum(tags["age"], whole.threshold - tags["importance"]) - age)
        return whole.rows[recent], np.maximum(weights[recent], 1e-100)

    def part(self, partition: int, first: int | None = None) -> Piece:
        """One partition's rows: all, or those from a number on."""
        if first is None:
            self._trim()
        elif len(self._pieces) > MAX_LOOSE_PIECES:
            self._pieces[1:] = [Piece(self.lineage, self._threshold, *_joined(self._pieces[1:]))]
        rows, tags = [], []
        for piece in self._pieces:
            chosen = piece.tags["partition"] == partition
            if first is not None:
                chosen &= piece.tags["number"] >= first
            rows.append(piece.rows[chosen])
            tags.append(piece.tags[chosen])
        return Piece(self.lineage, self._threshold, np.concatenate(rows), np.concatenate(tags))

    def _trim(self) -> Piece:
        rows, tags = _joined(self._pieces)
        order = np.lexsort((tags["number"], tags["partition"]))
        partitions, numbers = tags["partition"][order], tags["number"][order]
        is_new = np.ones(len(order), bool)
        is_new[1:] = (np.diff(partitions) != 0) | (np.diff(numbers) != 0)
        order = order[is_new]
        priorities = tags["priority"][order]
        if (surplus := len(order) - self._capacity) > 0:
            self._threshold = max(
                self._threshold, float(np.partition(priorities, surplus - 1)[surplus - 1])
            )
        order = order[priorities > self._threshold]
        self._pieces = [Piece(self.lineage, self._threshold, rows[order], tags[order])]
        self._untrimmed = 0
        return self._pieces[0]


def _joined(pieces: list[Piece]) -> tuple[Floats, NDArray[np.void]]:
    # NumPy would compare the fields of each array of tags with the others'.
    tags = np.frombuffer(bytearray().join(piece.tags.tobytes() for piece in pieces), TAG)
    return np.concatenate([piece.rows for piece in pieces]), tags


@kernel
def _select(
    surprises: Floats, first: int, salt: np.uint64, threshold: float
) -> tuple[Ints, Floats, Floats]:
    """The rows that may pass the threshold, with their importances and priorities at age 0."""
    kept, count = np.empty(len(surprises), np.int64), 0
    importances, priorities = np.empty(len(surprises)), np.empty(len(surprises))
    bar, stream = 0.999 * 2.0**threshold, _mix(salt)  # spares most rows a logarithm
    for i in range(len(surprises)):
        importance = 1 + min(surprises[i], MAX_IMPORTANCE)
        draw = (float(_mix(stream + np.uint64(first + i)) >> np.uint64(11)) + 1) / 2.0**53
        if importance > bar * draw:
            kept[count], importances[count] = i, np.log2(importance)
            priorities[count] = np.log2(importance / draw)
            count += 1
    return kept[:count], importances[:count], priorities[:count]


@kernel
def _mix(bits: np.uint64) -> np.uint64:
    """The SplitMix64 hash."""
    bits = (bits + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
