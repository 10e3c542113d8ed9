import urllib.error
import urllib.request

import pytest

from processor.errors import UserError
from processor.observe import server
from processor.observe.metrics import Metrics
from processor.report import Commit, Report, Tally


def status(port, path):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=10) as reply:
            return reply.status
    except urllib.error.HTTPError as reply:
        return reply.code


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
