"""How far a file has been read, on the terminal."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

Report = Callable[[int, float | None], None]


@contextmanager
def progress_bar(file: BinaryIO, *, is_wanted: bool) -> Iterator[Report]:
    """Yield a function of the records so far and, if known, the share of the file that they are."""
    if not (is_wanted and sys.stderr.isatty()):
        yield lambda records, share_done: None
        return

    from rich.console import Console
    from rich.progress import Progress

    terminal, size = sys.stderr, os.fstat(file.fileno()).st_size if file.seekable() else 0
    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("Reading", total=None)

    def report(records: int, share_done: float | None) -> None:
        if share_done is None and size:
            share_done = file.tell() / size
        total = None if share_done is None else 1
        bar.update(task, description=f"{records:,} records", completed=share_done, total=total)

    with bar, ExitStack() as undo:
        # Rich has swapped sys.stderr for a stream that prints above the bar.
        for handler in logging.getLogger().handlers:
            if isinstance(handler, logging.StreamHandler) and handler.stream is terminal:
                handler.setStream(sys.stderr)
                undo.callback(handler.setStream, terminal)
        yield report
