"""Outputs as JSON text. Compiled, as objects for them would cost more than the clustering."""

from collections.abc import Sequence

import msgspec
import numpy as np

from processor.arrays import Bools, Bytes, Floats, Ints
from processor.compiled import inlined, kernel
from processor.formats.json_number import LETTER_E, MINUS, POINT, ZERO
from processor.formats.json_syntax import CLOSE_OBJECT
from processor.formats.records import ALONE
from processor.model.model import Assignments
from processor.strings import HEAD_BYTES, Strings, begin_list, end_string, put, unpack

DIGITS = 12  # of a distance
MAX_PLACES = 18  # a distance that needs more gets an exponent
MAX_NUMBER_BYTES = 24
POWERS = np.array([10**power for power in range(20)], np.uint64)
# The fixed texts between the numbers, by their place in a list. Tails follow, the first nameless.
CLUSTER, DISTANCE, USUAL, OUTLIER, INDEX, TAIL = range(6)


def write(
    assignments: Assignments, partition: int, offsets: Ints, indexes: Ints, inputs: Strings | None
) -> Sequence[bytes]:
    generation, ids = assignments.generation, assignments.ids
    place = b',"generation":%d,"partition":%d,"offset":' % (generation.number, partition)
    texts = [b'{"cluster":', b',"distance":', b',"outlier":false' + place]
    texts += [b',"outlier":true' + place, b',"index":', tail := b',"input":' if inputs else b""]
    tails = np.full(len(ids), TAIL)
    if names := generation.names:
        present, tails = np.unique(ids, return_inverse=True)
        tails += len(texts)
        for name in map(names.get, present.tolist()):
            texts.append(b',"name":' + msgspec.json.encode(name) + tail if name else tail)
    labels = ids, assignments.distances, assignments.outliers, offsets, indexes, tails
    bodies = inputs or Strings([None] * len(ids))
    return unpack(_write(*labels, *Strings(texts).packed, *bodies.packed))


@kernel
def _write(
    ids: Ints,
    distances: Floats,
    outliers: Bools,
    offsets: Ints,
    indexes: Ints,
    tails: Ints,
    texts: Bytes,
    starts: Ints,
    ends: Ints,
    bodies: Bytes,
    body_starts: Ints,
    body_ends: Ints,
) -> Bytes:
    label_bytes = ends[TAIL] + (ends - starts).max() + 4 * MAX_NUMBER_BYTES
    out = np.empty(HEAD_BYTES + len(ids) * label_bytes + len(bodies), np.uint8)
    head = begin_list(out, len(ids))
    for i in range(len(ids)):
        verdict = OUTLIER if outliers[i] else USUAL
        at = put(out, head + HEAD_BYTES, texts, starts[CLUSTER], ends[CLUSTER])
        at = put(out, _put_whole(out, at, ids[i]), texts, starts[DISTANCE], ends[DISTANCE])
        at = put(out, _put_real(out, at, distances[i]), texts, starts[verdict], ends[verdict])
        at = _put_whole(out, at, offsets[i])
        if indexes[i] != ALONE:
            at = _put_whole(out, put(out, at, texts, starts[INDEX], ends[INDEX]), indexes[i])
        at = put(out, at, texts, starts[tails[i]], ends[tails[i]])
        at = put(out, at, bodies, body_starts[i], body_ends[i])
        out[at] = CLOSE_OBJECT
        head = end_string(out, head, at + 1)
    return out[:head]


@inlined
def _put_real(out: Bytes, at: int, value: float) -> int:
    """A finite value from 0 up."""
    places = DIGITS
    value = min(value, 1e200) * 10.0**DIGITS
    while 0 < value < 10.0 ** (DIGITS - 1):
        value, places = value * 10, places + 1
    while value >= 10.0**DIGITS:
        value, places = value / 10, places - 1
    digits = int(value + 0.5)
    if not 0 < places <= MAX_PLACES:
        at = _put_whole(out, at, digits)
        out[at], out[at + 1] = LETTER_E, MINUS
        return _put_whole(out, at + 1 + (places > 0), abs(places))
    end = _put_whole(out, at, digits, places + 1, places)
    while out[end - 1] == ZERO and out[end - 2] != POINT:
        end -= 1
    return end


@inlined
def _put_whole(out: Bytes, at: int, value: int, length: int = 1, places: int = 0) -> int:
    """With zeros before it up to `length` digits, and a point before the last `places`."""
    rest, count = np.uint64(value), 1
    while count < len(POWERS) and rest >= POWERS[count]:
        count += 1
    count = max(count, length)
    end = at + count + (places > 0)
    out[np.uint64(end - 1 - places)] = POINT
    for step in range(count):
        rest, digit = divmod(rest, np.uint64(10))
        out[np.uint64(end - 1 - step - (0 < places <= step))] = ZERO + digit
    return end
