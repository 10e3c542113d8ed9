"""Values of any size as records small enough for Kafka.

A record's key is `name#index`. Its value starts with the checksum and the chunk count of the
whole, so chunks of different versions are never joined.
"""

import logging
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from processor.errors import UserError

log = logging.getLogger(__name__)

_PREFIX = struct.Struct("<II")


def split(name: str, value: bytes, chunk_bytes: int) -> Iterator[tuple[bytes, bytes]]:
    starts = range(0, len(value), chunk_bytes)
    prefix = _PREFIX.pack(zlib.crc32(value), len(starts))
    for index, start in enumerate(starts):
        yield f"{name}#{index}".encode(), prefix + value[start : start + chunk_bytes]


@dataclass
class _Partial:
    checksum: int
    chunks: dict[int, bytes] = field(default_factory=dict)


class Assembler:
    """Takes records in log order, and keeps the latest whole value of each name."""

    def __init__(self) -> None:
        self.values: dict[str, bytes] = {}
        self._checksums: dict[str, int] = {}
        self._changed: set[str] = set()
        self._partial: dict[str, _Partial] = {}

    @property
    def unfinished(self) -> list[str]:
        # What compaction has left of a value can make up a repeat of it early.
        return [n for n, part in self._partial.items() if part.checksum != self._checksums.get(n)]

    def take_news(self) -> dict[str, bytes]:
        """The values that have come since the last call."""
        changed, self._changed = self._changed, set()
        return {name: self.values[name] for name in changed}

    def add(self, key: bytes, value: bytes) -> None:
        try:
            name, number = key.decode().split("#")
            index = int(number)
            checksum, count = _PREFIX.unpack_from(value)
        except (ValueError, struct.error):
            log.warning("Ignoring a record in the state topic that is no checkpoint: %r", key[:80])
            return
        partial = self._partial.get(name)
        if partial is None or partial.checksum != checksum:
            partial = self._partial[name] = _Partial(checksum)
        partial.chunks[index] = value[_PREFIX.size :]
        if len(partial.chunks) == count:
            whole = b"".join(chunk for _, chunk in sorted(partial.chunks.items()))
            if zlib.crc32(whole) != checksum:
                raise UserError(f"The checkpoint of {name} is damaged: its checksum is wrong.")
            self.values[name], self._checksums[name] = whole, checksum
            self._changed.add(name)
            del self._partial[name]
