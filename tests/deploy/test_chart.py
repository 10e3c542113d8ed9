import json
import re
import shutil
import subprocess
from importlib.metadata import version

import pytest
import yaml

from tests.conftest import require
from tests.deploy.variables import service_settings
from tests.support.prometheus import DEPLOY

LEAST = {"image": {"repository": "example/sm"}, "brokers": "a:9092,b:9092", "inputTopic": "pumps"}
MOST = LEAST | {
    "image": {"repository": "example/sm", "tag": "1", "pullSecrets": ["puller"]},
    "options": {"seed": 12_000_000, "features": ["a", "b"], "frozen": True, "half-life": False},
    "kafka": {"security.protocol": "sasl_ssl", "fetch.max.bytes": 50_000_000},
    "secretName": "credentials",
    "env": [{"name": "STREAMMEANS_K", "value": "8"}],
    "serviceAccountName": "account",
    "podLabels": {"team": "pumps"},
    "tolerations": [{"operator": "Exists"}],
    "serviceMonitor": {"enabled": True, "labels": {"release": "monitoring"}},
    "prometheusRule": {"enabled": True},
    "autoscaling": {"enabled": True, "prometheusUrl": "http://prometheus", "lagPerReplica": 10**6},
}


@pytest.fixture
def helm(tmp_path):
    require(shutil.which("helm"), "install Helm")

    def run(command, values):
        (tmp_path / "values.json").write_text(json.dumps(values))
        arguments = ["helm", *command.split(), DEPLOY, "--values", tmp_path / "values.json"]
        return subprocess.run(arguments, capture_output=True, text=True)

    return run


@pytest.fixture
def render(helm):
    def by_kind(values):
        done = helm("template pumps --namespace plant", values)
        assert done.returncode == 0, done.stderr
        return {each["kind"]: each for each in yaml.safe_load_all(done.stdout) if each}

    return by_kind


def container_of(objects):
    [container] = objects["StatefulSet"]["spec"]["template"]["spec"]["containers"]
    return container


def variables_of(objects):
    return {each["name"]: each["value"] for each in container_of(objects)["env"]}


@pytest.mark.parametrize("values", [LEAST, MOST])
def test_helm_lint_and_the_kubernetes_schemas_pass(helm, render, values, tmp_path):
    linted = helm("lint --strict", values)
    assert linted.returncode == 0, linted.stdout
    require(shutil.which("kubernetes-validate"), "install kubernetes-validate")
    objects, path = render(values), tmp_path / "objects.yaml"
    path.write_text(yaml.safe_dump_all([objects["StatefulSet"], objects["Service"]]))
    subprocess.run(["kubernetes-validate", "--strict", path], check=True)


def test_by_default_there_is_no_page_and_no_need_of_an_operator(render, monkeypatch):
    objects = render(LEAST)
    assert objects.keys() == {"StatefulSet", "Service"}
    settings = service_settings(variables_of(objects), monkeypatch)
    assert (settings.brokers, settings.input_topic) == ("a:9092,b:9092", "pumps")
    assert (settings.page, settings.log_format, settings.http_host) == ("off", "json", "0.0.0.0")
    container = container_of(objects)
    assert container["ports"][0]["containerPort"] == settings.http_port
    assert container["image"] == f"example/sm:{version('streammeans')}"


def test_values_and_the_secret_reach_the_settings(render, monkeypatch, tmp_path):
    objects = render(MOST)
    variables, [mount] = variables_of(objects), container_of(objects)["volumeMounts"]
    assert variables["STREAMMEANS_SECRETS"] == mount["mountPath"]
    # As the kubelet lays a Secret out.
    secret = tmp_path / "secret"
    (secret / "..data").mkdir(parents=True)
    (secret / "..data/sasl.password").write_text("sesame")
    (secret / "sasl.password").symlink_to("..data/sasl.password")
    settings = service_settings(variables | {"STREAMMEANS_SECRETS": str(secret)}, monkeypatch)
    assert (settings.seed, settings.k, settings.features) == (12_000_000, 8, ("a", "b"))
    assert (settings.frozen, settings.half_life) == (True, "off")
    assert settings.kafka == {
        "security.protocol": "sasl_ssl",
        "fetch.max.bytes": "50000000",
        "sasl.password": "sesame",
    }


def test_the_rules_are_those_of_alerts_yml(render):
    rules = yaml.safe_load((DEPLOY / "alerts.yml").read_text())
    assert render(MOST)["PrometheusRule"]["spec"] == rules


def test_the_autoscaler_follows_this_release_s_lag_and_owns_the_count(render):
    objects = render(MOST)
    monitor, scaler = objects["ServiceMonitor"]["spec"], objects["ScaledObject"]["spec"]
    selected = monitor["selector"]["matchLabels"]
    assert selected.items() <= objects["Service"]["metadata"]["labels"].items()
    [job] = (each["replacement"] for each in monitor["endpoints"][0]["relabelings"])
    trigger = scaler["triggers"][0]["metadata"]
    assert f'streammeans_lag_records{{job="{job}"}}' in trigger["query"]
    assert trigger["threshold"] == "1000000"
    assert scaler["scaleTargetRef"]["name"] == objects["StatefulSet"]["metadata"]["name"]
    assert "replicas" not in objects["StatefulSet"]["spec"]


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ({"brokers": ""}, "brokers"),
        ({"replicaCount": 2}, "replicaCount"),
        ({"kafka": {"sasl.password": "sesame"}}, "sasl.password"),
        ({"options": {"http-port": 9000}}, "http-port"),
        ({"autoscaling": {"enabled": True}}, "serviceMonitor"),
    ],
)
def test_mistakes_in_values_are_refused(helm, mistake, named):
    done = helm("template", LEAST | mistake)
    assert done.returncode
    assert named in done.stderr


def test_the_values_on_the_deployment_page_work(render, monkeypatch):
    page = (DEPLOY.parent / "docs/deploy.md").read_text()
    variables = variables_of(render(yaml.safe_load(re.search("(?s)```yaml(.*?)```", page)[1])))
    del variables["STREAMMEANS_SECRETS"]
    assert service_settings(variables, monkeypatch).kafka["security.protocol"] == "sasl_ssl"
