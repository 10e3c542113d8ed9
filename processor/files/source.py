"""The bytes of a file or pipe."""

import gzip
import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

GZIP = b"\x1f\x8b"
MAGIC_BYTES = 8


class _Rewound(io.RawIOBase):
    """A pipe cannot seek, and `peek` may see only its first byte."""

    def __init__(self, start: bytes, rest: io.BufferedIOBase) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or self._rest.readinto(buffer)


class Source:
    """A file's content, unzipped. `magic` is its first bytes, which `stream` still holds."""

    def __init__(self, file: io.BufferedIOBase, path: Path | None) -> None:
        self._path = path if file.seekable() else None
        self._start(file)
        if self.magic.startswith(GZIP):
            self._path = None
            self._start(gzip.GzipFile(fileobj=self.stream))

    def _start(self, stream: io.BufferedIOBase) -> None:
        self.magic = stream.read(MAGIC_BYTES)
        self.stream = io.BufferedReader(_Rewound(self.magic, stream))

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """For formats that are not read from start to end."""
        if self._path:
            yield self._path
            return
        # It has no name, so users' data is not left behind however the process ends.
        with TemporaryFile() as copy:
            shutil.copyfileobj(self.stream, copy)
            copy.seek(0)
            yield Path(f"/dev/fd/{copy.fileno()}")  # NumPy maps only what it opens itself
