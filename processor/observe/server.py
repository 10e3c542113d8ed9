"""The page, /metrics, /healthz and /readyz."""

import re
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from threading import Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import disable_created_metrics, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from processor.errors import UserError
from processor.observe.metrics import Metrics
from processor.observe.page.live import LivePage

# Waiting for a broker is no reason for a restart, and every wait is shorter than this.
HUNG_AFTER_S = 300.0
_HEADERS = {
    "Content-Type": "text/plain; charset=utf-8",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Handler(WSGIRequestHandler):
    timeout = 10  # seconds that a silent client may hold a thread

    def log_message(self, *_: Any, **__: Any) -> None:
        pass


class _ServerOnIPv6(ThreadingWSGIServer):
    address_family = socket.AF_INET6


class _App:
    def __init__(self, metrics: Metrics, page: LivePage | None) -> None:
        self._metrics, self._page = metrics, page
        self._metrics_app = make_wsgi_app(metrics.registry)

    def __call__(self, request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        method = request["REQUEST_METHOD"]
        if method not in ("GET", "HEAD"):
            return _plain(respond, "405 Method Not Allowed", Allow="GET, HEAD")
        body = self._get(request | {"REQUEST_METHOD": "GET"}, respond)
        # As an iterator, so that the server does not take it for a body of length 0.
        return body if method == "GET" else iter([b""])

    def _get(self, request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        metrics = self._metrics
        match request["PATH_INFO"]:
            case "/metrics":
                body: Iterable[bytes] = self._metrics_app(request, respond)
                return body
            case "/healthz":
                status = _status(time.monotonic() - metrics.reported_at < HUNG_AFTER_S)
            case "/readyz":
                status = _status(metrics.report.ready)
            case path if self._page and path in self._page.paths:
                return self._get_page(self._page, request, respond)
            case _:
                status = "404 Not Found"
        return _plain(respond, status, *metrics.troubles)

    def _get_page(
        self, page: LivePage, request: WSGIEnvironment, respond: StartResponse
    ) -> Iterable[bytes]:
        # A web site can point its own name at this machine, and have a browser here read for it.
        if _could_be_a_web_site(re.sub(r":\d*$", "", request.get("HTTP_HOST", ""))):
            return _plain(
                respond, "403 Forbidden", "Open it by IP address, or by a name with no dot."
            )
        takes_gzip = "gzip" in request.get("HTTP_ACCEPT_ENCODING", "")
        body, headers = page.get(request["PATH_INFO"], takes_gzip, self._metrics.troubles)
        respond("200 OK", [*(_HEADERS | headers).items(), ("Content-Length", str(len(body)))])
        return [body]


@contextmanager
def serving(metrics: Metrics, host: str, port: int, page: LivePage | None = None) -> Iterator[int]:
    """Serve from a thread, and yield the port."""
    disable_created_metrics()
    try:
        server = (_ServerOnIPv6 if ":" in host else ThreadingWSGIServer)((host, port), _Handler)
    except OSError as error:
        raise UserError(
            f"Cannot serve metrics on {host}:{port}: {error.strerror}. "
            "Choose another --http-port or --http-host."
        ) from error
    with server:
        server.set_app(_App(metrics, page))
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _status(is_good: bool) -> str:
    return "200 OK" if is_good else "503 Service Unavailable"


def _plain(respond: StartResponse, status: str, *lines: str, **headers: str) -> list[bytes]:
    respond(status, list((_HEADERS | headers).items()))
    return [f"{line}\n".encode() for line in (status, *lines)]


def _could_be_a_web_site(host: str) -> bool:
    try:
        ip_address(host.strip("[]"))
    except ValueError:
        return "." in host
    return False
