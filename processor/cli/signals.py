"""Stopping cleanly."""

import signal
from threading import Event


def stop_event() -> Event:
    """Set by SIGTERM and Ctrl-C. An exception instead could arrive just after a commit."""
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop
