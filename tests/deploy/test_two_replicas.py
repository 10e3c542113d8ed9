"""The committed rules and dashboard, on what a real Prometheus scrapes from real replicas."""

import json
import math
import re
from string import Template

import pytest

from processor.observe.metrics import Metrics
from processor.observe.server import serving
from processor.report import Report
from tests.support.broker import free_port
from tests.support.data import as_objects, blobs
from tests.support.kafka import wait_for
from tests.support.prometheus import DEPLOY, JOB, scraping

DASHBOARD = json.loads((DEPLOY / "dashboard.json").read_text())
QUERIES = {
    (panel["title"], target["refId"]): Template(target["expr"])
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", [])
}


def shown(prometheus, group):
    """What each of the dashboard's queries returns."""
    variables = {"job": JOB, "kafka_group": group, "__rate_interval": "10m"}
    return {key: prometheus.values(query.substitute(variables)) for key, query in QUERIES.items()}


def choices(prometheus, variable):
    [query] = [
        each["query"] for each in DASHBOARD["templating"]["list"] if each["name"] == variable
    ]
    among, label = re.fullmatch(r"label_values\((.+), (\w+)\)", query).groups()
    return prometheus.ask(f"label/{label}/values", **{"match[]": among.replace("$job", JOB)})


@pytest.fixture
def neighbour():
    """The port of another model's replica."""
    metrics = Metrics("neighbour")
    metrics.observe(Report(ready=True, lag={0: 999}))
    with serving(metrics, "127.0.0.1", 0) as port:
        yield port


@pytest.mark.usefixtures("_prometheus")
def test_a_drift_fires_one_alert_and_every_panel_has_data(deployment, neighbour, tmp_path):
    deployment.create(partitions=2)
    ports, rows = [free_port(), free_port()], blobs(7000)[0]
    rows[6000:, 1] += 4

    def send(some):
        for partition in (0, 1):
            deployment.send(as_objects(some[partition::2]), partition)

    def wait_until(query):
        wait_for(lambda: prometheus.values(query), interval_s=0.2)

    with scraping([*ports, neighbour], tmp_path) as prometheus:
        replicas = [deployment.start("--k", 4, "--baseline", "2000records", port=p) for p in ports]
        wait_for(lambda: all(len(each.partitions()) == 1 for each in replicas), interval_s=0.2)
        send(rows[:6000])
        wait_until("count(streammeans_model_records == 6000) == 2")
        wait_until("count(streammeans_baseline_progress == 1) == 2")
        wait_until("model:streammeans_drift_episodes:max == 0")
        assert prometheus.alerts() == []

        send(rows[6000:])
        wait_until("count(streammeans_model_records == 7000) == 2")
        wait_until("count(streammeans_drift_episodes_open == 1) == 2")
        wait_until('ALERTS{alertstate="firing"}')

        [alert] = prometheus.alerts()
        assert alert["labels"] == {
            "alertname": "StreammeansDrift",
            "severity": "warning",
            "job": JOB,
            "kafka_group": deployment.group,
            "episode": "1",
        }
        assert deployment.events in alert["annotations"]["description"]

        panels = shown(prometheus, deployment.group)
        for key, values in panels.items():
            assert values, key
            assert all(map(math.isfinite, values.values())), key
        assert panels["Ready replicas", "A"] == {"": 2}
        assert panels["Lag", "A"] == {"": 0}
        assert panels["Open drift episodes", "A"] == {"": 1}
        cost = sum(replica.metric("cost_total") for replica in replicas)
        assert panels["Running cost", "A"] == {"": pytest.approx(cost)}
        quarters = dict.fromkeys("0123", 0.25)
        assert panels["Cluster shares ever", "A"] == pytest.approx(quarters, abs=0.03)
        assert panels["Cluster shares now", "A"] == pytest.approx(quarters, abs=0.1)
        by_feature = panels["Drift by feature", "A"]
        assert {name for name, ratio in by_feature.items() if ratio > 2} == {"x1"}

        assert not any(shown(prometheus, "no-such-group").values())
        assert choices(prometheus, "job") == [JOB]
        assert choices(prometheus, "kafka_group") == ["neighbour", deployment.group]

        # The rules' own cases make their series up, so they would miss a renamed metric.
        scraped = set(prometheus.ask("label/__name__/values"))
        for rule in prometheus.rules():
            assert rule["health"] == "ok", rule
            assert set(re.findall(r"(?:model:)?streammeans_[\w:]+", rule["query"])) <= scraped
            if rule["type"] == "alerting":
                assert rule["labels"].keys() == {"severity"}
                assert rule["annotations"].keys() == {"summary", "description"}
