"""How far a file has been read or searched, on the terminal."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

Report = Callable[[str, float | None], None]


@contextmanager
def progress_bar(is_wanted: bool = True) -> Iterator[Report]:
    """Yield a function of what to say and, if it is known, the share that is done."""
    if not (is_wanted and sys.stderr.isatty()):
        yield lambda text, share_done: None
        return

    from rich.console import Console
    from rich.progress import Progress

    terminal = sys.stderr
    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("Starting", total=None)

    def report(text: str, share_done: float | None) -> None:
        total = None if share_done is None else 1
        bar.update(task, description=text, completed=share_done, total=total)

    with bar, ExitStack() as undo:
        bar.console.show_cursor()  # a signal could end the process while it is hidden
        # Rich has swapped sys.stderr for a stream that prints above the bar.
        for handler in logging.getLogger().handlers:
            if isinstance(handler, logging.StreamHandler) and handler.stream is terminal:
                handler.setStream(sys.stderr)
                undo.callback(handler.setStream, terminal)
        yield report
