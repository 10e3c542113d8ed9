"""The service's page. `observe` is for the service's loop, and the rest for the HTTP threads."""

import gzip
import time
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from threading import Lock
from typing import NamedTuple

from processor.observe.page import document
from processor.observe.page.content import Content
from processor.observe.page.history import History
from processor.report import Report

STEP_S, SPAN_S = 0.5, 86_400
FRESH_S, LONGEST_FRESH_S = 0.5, 15.0
# An answer that took long is kept longer, so that viewers take this much of a thread in all.
MAX_TIME_SHARE = 0.05


class Resource(NamedTuple):
    body: bytes
    headers: dict[str, str]


class LivePage:
    def __init__(self, source: str) -> None:
        self._history, self._content = History(STEP_S, SPAN_S), Content(source, is_live=True)
        self._library_path = f"/plotly-{version('plotly')}.js"
        self.paths = ("/", "/page.json", self._library_path)
        self._lock, self._json, self._stale_at = Lock(), b"", 0.0

    def observe(self, report: Report) -> None:
        self._history.add(report, time.time())

    def get(self, path: str, takes_gzip: bool, troubles: Sequence[str]) -> Resource:
        """`path` is one of `paths`."""
        if path == "/":
            html, policy = document.live(f".{self._library_path}")
            headers = {
                "Content-Type": "text/html; charset=utf-8",
                "Content-Security-Policy": f"{policy}; frame-ancestors 'none'",
            }
            return Resource(html, headers)
        with self._lock:
            if path == self._library_path:
                return _library(takes_gzip)
            return Resource(self._recent_json(troubles), {"Content-Type": "application/json"})

    def _recent_json(self, troubles: Sequence[str]) -> bytes:
        if time.monotonic() >= self._stale_at:
            start_s = time.thread_time()
            self._json = self._content.json(self._history.past, troubles)
            rest_s = (time.thread_time() - start_s) / MAX_TIME_SHARE
            self._stale_at = time.monotonic() + max(FRESH_S, min(rest_s, LONGEST_FRESH_S))
        return self._json


@cache
def _library(is_compressed: bool) -> Resource:
    body = document.chart_library().encode()
    headers = {
        "Content-Type": "text/javascript; charset=utf-8",
        "Cache-Control": "max-age=31536000, immutable",  # its version is in its name
        "Vary": "Accept-Encoding",
    }
    if is_compressed:
        return Resource(gzip.compress(body, 6), headers | {"Content-Encoding": "gzip"})
    return Resource(body, headers)
