"""Generations, shards and pieces of the sample as named, versioned values."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.lib.format import descr_to_dtype

from processor.errors import UserError
from processor.model.generation import Generation
from processor.model.sample import Piece
from processor.model.shard import Shard

FORMAT = 1
GENERATIONS_KEPT = 20
ORIGIN = "origin"

Parts = tuple[Generation | None, dict[int, Shard], list[Piece]]
T = TypeVar("T")


class _Header(msgspec.Struct):
    """The part that every format has."""

    format: int


class _Envelope(_Header):
    source: str  # the input topic that the offsets refer to
    body: msgspec.Raw


def generation_name(generation: Generation) -> str:
    """Names go round, so compaction drops old generations without any clean-up."""
    return f"generation/{generation.number % GENERATIONS_KEPT}"


def writer_of(name: str) -> int | None:
    """The input partition whose owner writes this value. None for an operator's request."""
    kind, *numbers = name.split("/")
    if kind in ("request", "pin"):
        return None
    return 0 if kind in ("generation", "replaced", ORIGIN) else int(numbers[0])


def shard_name(partition: int) -> str:
    return f"shard/{partition}"


def encode(part: object, source: str) -> bytes:
    body = msgspec.msgpack.encode(part, enc_hook=_encode_array)
    return msgspec.msgpack.encode(_Envelope(FORMAT, source, msgspec.Raw(body)))


def decode(values: Mapping[str, bytes], source: str | None) -> Parts:
    """The newest generation and the other parts, checked against `source` if it is given."""
    generations = decode_all(values, "generation", Generation, source)
    partitions = (writer_of(name) or 0 for name in values if name.startswith("shard/"))
    return (
        max(generations, key=lambda generation: generation.version, default=None),
        dict(zip(partitions, decode_all(values, "shard", Shard, source), strict=True)),
        decode_all(values, "sample", Piece, source),
    )


def decode_all(
    values: Mapping[str, bytes], prefix: str, kind: type[T], source: str | None
) -> list[T]:
    return [decode_one(values[n], kind, source) for n in values if n.startswith(f"{prefix}/")]


def decode_one(value: bytes, kind: type[T], source: str | None) -> T:
    version = msgspec.msgpack.decode(value, type=_Header).format
    if version > FORMAT:
        raise UserError(
            f"The checkpoint has format {version}, and this streammeans reads up to {FORMAT}. "
            "Upgrade streammeans."
        )
    envelope = msgspec.msgpack.decode(value, type=_Envelope)
    if source not in (None, envelope.source):
        raise UserError(
            f"The stored model has read {envelope.source}, but the input is now {source}: another "
            "topic, or one deleted and made again. Its offsets would skip records there. "
            "Use a new --group to start a new model."
        )
    return msgspec.msgpack.decode(envelope.body, type=kind, dec_hook=_decode_array)


def _encode_array(array: Any) -> tuple[Any, tuple[int, ...], bytes]:
    return array.dtype.descr if array.dtype.names else array.dtype.str, array.shape, array.tobytes()


def _decode_array(_: type, stored: Any) -> Any:
    dtype, shape, data = stored
    return np.frombuffer(data, descr_to_dtype(dtype)).reshape(shape).copy()
