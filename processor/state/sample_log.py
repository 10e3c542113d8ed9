"""The sample as a short log for each partition: the whole of it, then what each commit adds.

A crash loses none of it, and a commit stays small. Pieces left from earlier rounds do no harm:
their rows are either in the sample or below its threshold.
"""

from dataclasses import dataclass

from processor.model.sample import Piece, Sample

MAX_PIECES = 256


@dataclass
class _Cursor:
    pieces: int
    rows_to_spare: int  # when the additions outweigh the whole, it is written again
    records: int
    threshold: float


class SampleLog:
    def __init__(self) -> None:
        self._cursors: dict[int, _Cursor] = {}

    def news(self, sample: Sample, partition: int, records: int) -> dict[str, Piece]:
        """What to write, by name, in the commit that takes the partition to `records`."""
        cursor = self._cursors.get(partition)
        if cursor and cursor.pieces < MAX_PIECES and cursor.rows_to_spare > 0:
            piece = sample.part(partition, cursor.records)
            if not len(piece.rows) and piece.threshold == cursor.threshold:
                return {}
            index, rows_to_spare = cursor.pieces, cursor.rows_to_spare - len(piece.rows)
        else:
            piece = sample.part(partition)
            index, rows_to_spare = 0, len(piece.rows)
        self._cursors[partition] = _Cursor(index + 1, rows_to_spare, records, piece.threshold)
        return {f"sample/{partition}/{index}": piece}
