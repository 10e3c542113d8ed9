"""Any file that the commands take, as batches of records."""

import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from processor.errors import UserError
from processor.files.chunk import Chunk
from processor.files.npy import npy_chunks
from processor.files.progress import progress_bar
from processor.files.source import Source
from processor.files.text import text_chunks
from processor.formats.records import Batch

BATCH_RECORDS = 2000
NPY = b"\x93NUMPY"
PARQUET = re.compile(rb"PAR1[^\t\n\r -~]")  # PAR1 alone could be a column's name


def read_batches(path: Path, *, progress: bool = True) -> Iterator[Batch]:
    """Stream the file, or standard input for "-". A UserError can come with any batch.

    A progress bar shows if stderr is a terminal. Turn it off if anything but logging will write
    to that terminal before the last batch.
    """
    is_stdin = str(path) == "-"
    name = "standard input" if is_stdin else str(path)
    try:
        with (
            open(sys.stdin.fileno() if is_stdin else path, "rb", closefd=not is_stdin) as file,
            progress_bar(is_wanted=progress) as report,
            ThreadPoolExecutor(1) as thread,
        ):
            offset, size = 0, os.fstat(file.fileno()).st_size if file.seekable() else 0
            chunks = _chunks(Source(file, None if is_stdin else path))
            for chunk in _read_ahead(chunks, thread) if file.seekable() else chunks:
                yield from _batches(chunk, offset)
                offset += len(chunk.values)
                share_done = chunk.share_done or (file.tell() / size if size else None)
                report(f"{offset:,} records", share_done)
            if not offset:
                raise UserError("it is empty.")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(
            f"Cannot read {name}: the gzip is cut short or corrupt ({error})."
        ) from error
    except OSError as error:
        raise UserError(f"Cannot read {name}: {error.strerror}.") from error
    except ModuleNotFoundError as error:
        if not str(error.name).startswith("pyarrow"):
            raise
        raise UserError(f'Reading {name} needs pyarrow. Run: pip install ".[files]"') from error
    except UserError as error:
        raise UserError(f"Cannot read {name}: {error}") from error


def _chunks(source: Source) -> Iterator[Chunk]:
    if source.magic.startswith(NPY):
        with source.on_disk() as path:
            yield from npy_chunks(path)
    elif PARQUET.match(source.magic):
        from processor.files.parquet import parquet_chunks

        with source.on_disk() as path:
            yield from parquet_chunks(path)
    else:
        yield from text_chunks(source.stream)


def _read_ahead(chunks: Iterator[Chunk], thread: ThreadPoolExecutor) -> Iterator[Chunk]:
    """Read each while the last is in use. Not for a pipe, whose read Ctrl-C could not end."""
    coming = thread.submit(next, chunks, None)
    while chunk := coming.result():
        coming = thread.submit(next, chunks, None)
        yield chunk


def _batches(chunk: Chunk, offset: int) -> Iterator[Batch]:
    for start in range(0, len(chunk.values), BATCH_RECORDS):
        values = chunk.values[start : start + BATCH_RECORDS]
        rejections = {
            position - start: rejection
            for position, rejection in chunk.rejections.items()
            if 0 <= position - start < BATCH_RECORDS
        }
        yield Batch(0, range(offset + start, offset + start + len(values)), values, rejections)
