import gzip
import re
import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest

from processor.errors import UserError
from processor.observe import server
from processor.observe.metrics import Metrics
from processor.observe.page.live import LivePage
from processor.report import Commit, Report, Tally


def ask(port, path, method="GET", **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.headers, reply.read()


def status(port, path, method="GET", **headers):
    return ask(port, path, method, **headers)[0]


@pytest.fixture(scope="module")
def port():
    with server.serving(Metrics(), "127.0.0.1", 0, LivePage("pumps")) as port:
        yield port


def test_ready_follows_the_reports_and_healthy_that_they_keep_coming():
    metrics = Metrics()
    with server.serving(metrics, "127.0.0.1", 0) as port:
        paths = ("/healthz", "/readyz", "/metrics", "/other")
        assert [status(port, path) for path in paths] == [200, 503, 200, 404]
        metrics.observe(Report(ready=True))
        assert status(port, "/readyz") == 200
        metrics.reported_at -= server.HUNG_AFTER_S
        assert status(port, "/healthz") == 503


def test_a_port_that_is_taken_names_the_option():
    with (
        server.serving(Metrics(), "127.0.0.1", 0) as port,
        pytest.raises(UserError, match="--http-port"),
        server.serving(Metrics(), "127.0.0.1", port),
    ):
        pass


def test_recent_cost_forgets_and_the_total_does_not():
    metrics = Metrics()
    for cost in (50_000, 10_000):
        metrics.observe(Report(commit=Commit(Tally(labelled=10_000, cost=cost), 0.01)))
    sample = metrics.registry.get_sample_value
    assert sample("streammeans_recent_cost") == pytest.approx(1, abs=0.01)
    assert sample("streammeans_cost_total") == 60_000


def test_without_a_page_there_is_neither_it_nor_its_data():
    with server.serving(Metrics(), "127.0.0.1", 0) as port:
        assert [status(port, path) for path in ("/", "/page.json")] == [404, 404]


@pytest.mark.parametrize("path", ["/", "/page.json", "/metrics", "/healthz"])
def test_it_is_read_only_and_head_has_no_body(port, path):
    assert {status(port, path, method) for method in ("POST", "PUT", "DELETE", "OPTIONS")} == {405}
    with socket.create_connection(("127.0.0.1", port), 30) as client:
        client.sendall(f"HEAD {path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        head, _, body = client.makefile("rb").read().partition(b"\r\n\r\n")
    assert (head.split()[1], body) == (b"200", b"")


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("localhost", 200),
        ("LOCALHOST:8000", 200),
        ("127.0.0.1:9", 200),
        ("[::1]", 200),
        ("[::1]:8000", 200),
        ("site.example:8000", 403),
        ("localhost.site.example", 403),
        ("127.0.0.1.site.example", 403),
        ("10.1.2.3:8000", 200),
        ("pumps-0", 200),
        ("site.", 403),
    ],
)
def test_the_page_answers_to_no_name_that_a_web_site_could_have(port, host, expected):
    assert [status(port, path, Host=host) for path in ("/", "/page.json")] == [expected] * 2
    assert status(port, "/metrics", Host=host) == 200


def test_the_policy_names_no_other_origin_and_the_library_comes_from_here(port):
    _, headers, html = ask(port, "/")
    policy = dict(part.split(" ", 1) for part in headers["Content-Security-Policy"].split("; "))
    assert (policy["default-src"], policy["connect-src"]) == ("'none'", "'self'")
    assert re.fullmatch(r"'self' 'sha256-\S+'", policy["script-src"])
    [path] = re.findall(r'src="\.(.*?)"', html.decode())
    packed = ask(port, path, **{"Accept-Encoding": "gzip"})[2]
    assert gzip.decompress(packed) == ask(port, path)[2]
