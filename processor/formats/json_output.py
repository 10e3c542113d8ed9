"""The output record."""

from collections.abc import Sequence
from itertools import repeat

import msgspec

from processor.model.model import Assignments

# The most that an output adds to the size of its input.
ENVELOPE_BYTES = 256


class Output(msgspec.Struct, gc=False):
    cluster: int
    distance: float
    outlier: bool
    generation: int
    partition: int
    offset: int
    input: msgspec.Raw


_encode = msgspec.json.Encoder().encode


def encode(
    assignments: Assignments,
    partition: int,
    offsets: Sequence[int],
    inputs: Sequence[bytes],
) -> list[bytes]:
    """An output for each assignment. `inputs`, valid JSON, are embedded byte for byte."""
    outputs = map(
        Output,
        assignments.ids.tolist(),
        assignments.distances.tolist(),
        assignments.outliers.tolist(),
        repeat(assignments.generation),
        repeat(partition),
        offsets,
        map(msgspec.Raw, inputs),
    )
    return list(map(_encode, outputs))
