"""Calls that the service must be able to walk away from."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this thread does not keep the process from exiting."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as failure:
            outcome.set_exception(failure)

    Thread(target=run, daemon=True).start()
    return outcome
