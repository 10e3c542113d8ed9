"""Lines of text, with a bounded look ahead."""

from codecs import BOM_UTF8
from typing import BinaryIO

from processor.errors import UserError
from processor.files.chunk import CHUNK_BYTES, MAX_ROW_BYTES

READ_BYTES = 1 << 17
FEWEST_LINES = 4  # however long they are: a title, a header and some data


class Lines:
    """Each line keeps its end, which is LF, CRLF or CR. `number` is that of the next, from 1."""

    def __init__(self, stream: BinaryIO) -> None:
        self.number = 1
        self._stream = stream
        self._ahead: list[bytes] = []
        self._unfinished = stream.read(len(BOM_UTF8)).removeprefix(BOM_UTF8)
        self._has_ended = False

    def peek(self, count: int) -> list[bytes]:
        """The next lines: fewer than `count` if they are long, and none at the end."""
        size = sum(map(len, self._ahead))
        while len(self._ahead) < count and not self._has_ended:
            if size > CHUNK_BYTES and len(self._ahead) >= FEWEST_LINES:
                break
            size += self._read()
        return self._ahead[:count]

    def skip(self, count: int) -> None:
        del self._ahead[:count]
        self.number += count

    def _read(self) -> int:
        block = self._stream.read(READ_BYTES)
        lines = (self._unfinished + block).splitlines(keepends=True)
        if lines and len(lines[0].rstrip(b"\r\n")) > MAX_ROW_BYTES:
            number = self.number + len(self._ahead)
            raise UserError(f"line {number} is over the limit of {MAX_ROW_BYTES >> 20} MiB.")
        self._has_ended = not block
        self._unfinished = lines.pop() if block else b""
        self._ahead += lines
        return len(block)
