"""A vector as bare floats. Nothing in it says which kind, but only the right kind makes sense."""

import struct
from collections.abc import Sequence
from functools import partial

import msgspec
import numpy as np

from processor.errors import UnreadableError
from processor.features.values import look_measured, widen
from processor.formats.format import Format

DTYPES = {"float32": "<f4", "float64": "<f8", "float32be": ">f4", "float64be": ">f8"}
_TEXT = bytes([*range(32, 127), *b"\t\r\n"])
MIN_MESSAGES_TO_DOUBT = 20

_encode = msgspec.json.Encoder().encode


def rival_of(name: str, messages: Sequence[bytes]) -> str | None:
    """The other width, if the messages make as much sense in that.

    Half of a float64, read as a float32, is noise, unless the number is round: then it is zero.
    """
    order, is_narrow = DTYPES[name][0], "32" in name
    wide = [message for message in messages if _fits(f"{order}f8", message)]
    if len(wide) < 0.9 * len(messages):
        return None
    halves = widen(b"".join(wide), f"{order}f4")[order == ">" :: 2]
    if is_narrow:
        return name.replace("32", "64") if (halves == 0).mean() > 0.5 else None
    sizes = np.log10(np.abs(halves[np.abs(halves) > 0]))
    is_noise = len(sizes) < MIN_MESSAGES_TO_DOUBT or np.ptp(np.quantile(sizes, [0.05, 0.95])) > 15
    return None if is_noise or len(set(sizes)) < 10 else name.replace("64", "32")


def _parse(dtype: str, source: bytes) -> list[float]:
    order, size = dtype[0], int(dtype[2])
    count, rest = divmod(len(source), size)
    if rest or not count:
        raise UnreadableError(f"{len(source)} bytes are not a row of {size}-byte floats")
    return list(struct.unpack(f"{order}{count}{'f' if size == 4 else 'd'}", source))


def _transcribe(dtype: str, messages: Sequence[bytes]) -> list[bytes]:
    size = len(messages[0])
    if not size or size % int(dtype[2]) or len(set(map(len, messages))) > 1:
        return [b""] * len(messages)
    rows = np.frombuffer(b"".join(messages), dtype).reshape(len(messages), -1)
    return list(map(_encode, rows.tolist()))


def _fits(dtype: str, message: bytes) -> bool:
    is_whole = len(message) % np.dtype(dtype).itemsize == 0
    return is_whole and bool(message.strip(_TEXT)) and look_measured(widen(message, dtype))


PACKED = {
    name: Format(partial(_fits, dtype), partial(_parse, dtype), partial(_transcribe, dtype))
    for name, dtype in DTYPES.items()
}
