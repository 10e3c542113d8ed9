"""Stopping cleanly."""

import signal
from threading import Event, Thread


def stop_event() -> Event:
    """Set by SIGTERM and Ctrl-C. An exception instead could arrive just after a commit."""
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # A handler may interrupt code that holds the event's lock, so it must not wait for that.
        signal.signal(number, lambda *_: Thread(target=stop.set, daemon=True).start())
    return stop
