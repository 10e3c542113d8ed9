"""/metrics, /healthz and /readyz."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import disable_created_metrics, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from processor.errors import UserError
from processor.observe.metrics import Metrics

# Waiting for a broker is no reason for a restart, and every wait is shorter than this.
HUNG_AFTER_S = 300.0
_PLAIN_TEXT = [("Content-Type", "text/plain; charset=utf-8"), ("X-Content-Type-Options", "nosniff")]


class _Handler(WSGIRequestHandler):
    timeout = 10  # seconds that a silent client may hold a thread

    def log_message(self, *_: Any, **__: Any) -> None:
        pass


@contextmanager
def serving(metrics: Metrics, host: str, port: int) -> Iterator[int]:
    """Serve from a thread, and yield the port."""
    disable_created_metrics()
    metrics_app = make_wsgi_app(metrics.registry)

    def app(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        match request["PATH_INFO"]:
            case "/metrics":
                body: Iterable[bytes] = metrics_app(request, respond)
                return body
            case "/healthz":
                status = _status(time.monotonic() - metrics.reported_at < HUNG_AFTER_S)
            case "/readyz":
                status = _status(metrics.report.ready)
            case _:
                status = "404 Not Found"
        respond(status, _PLAIN_TEXT.copy())
        return [f"{line}\n".encode() for line in (status, *metrics.troubles)]

    try:
        server = make_server(host, port, app, ThreadingWSGIServer, _Handler)
    except OSError as error:
        raise UserError(
            f"Cannot serve metrics on {host}:{port}: {error.strerror}. "
            "Choose another --http-port or --http-host."
        ) from error
    with server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _status(is_good: bool) -> str:
    return "200 OK" if is_good else "503 Service Unavailable"
