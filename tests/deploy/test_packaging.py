"""The pins, the Dockerfile and the compose file, as far as reading them can tell."""

import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import require
from tests.deploy.variables import service_settings

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def image_needs():
    extras = re.search(r"IMAGE_EXTRAS \?= (.*)", (ROOT / "Makefile").read_text())[1].split()
    optional = PYPROJECT["project"]["optional-dependencies"]
    return PYPROJECT["project"]["dependencies"] + [each for x in extras for each in optional[x]]


@pytest.mark.parametrize(
    ("name", "needs"),
    [
        ("requirements.txt", image_needs()),
        ("requirements-build.txt", PYPROJECT["build-system"]["requires"]),
    ],
)
def test_the_pins_are_hashed_and_satisfy_pyproject(name, needs):
    lines = (ROOT / "deploy" / name).read_text().replace("\\\n", "").splitlines()
    pinned = r"([\w.-]+)==([\w.]+)(?: ; [^:]+?)?(?: +--hash=sha256:\w{64})+"
    pins = dict(re.fullmatch(pinned, line).groups() for line in lines)
    for need in map(Requirement, needs):
        pin = pins.get(canonicalize_name(need.name))
        assert pin in need.specifier if pin else False, f"{need}: run `make requirements`"


def test_hadolint_passes_the_dockerfile():
    require(shutil.which("hadolint"), "install hadolint")
    subprocess.run(["hadolint", ROOT / "deploy/Dockerfile"], check=True)


@pytest.fixture(scope="module")
def services():
    """As Compose itself reads them."""
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    is_present = shutil.which(command[0]) and not subprocess.run([*command, "version"]).returncode
    require(is_present, "install Docker Compose")
    config = subprocess.check_output([*command, "config", "--format", "json"], cwd=ROOT)
    return json.loads(config)["services"]


def test_compose_publishes_on_loopback_only_and_can_scale(services):
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}
    assert not {"ports", "container_name", "hostname"} & services["streammeans"].keys()


def test_compose_mounts_files_that_exist(services):
    sources = [
        each["source"] for name in ("prometheus", "grafana") for each in services[name]["volumes"]
    ]
    assert [source for source in sources if not Path(source).is_file()] == []


def test_compose_points_the_service_at_its_broker_and_topic(services, monkeypatch):
    settings = service_settings(services["streammeans"]["environment"], monkeypatch)
    advertised = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert settings.brokers in re.findall("//([^,]+)", advertised)
    assert settings.input_topic in services["topic"]["command"]


@pytest.mark.usefixtures("_prometheus")
def test_the_prometheus_of_compose_scrapes_every_replica(services, tmp_path, monkeypatch):
    for volume in services["prometheus"]["volumes"]:
        shutil.copy(volume["source"], tmp_path / Path(volume["target"]).name)
    subprocess.run(["promtool", "check", "config", tmp_path / "prometheus.yml"], check=True)
    [job] = yaml.safe_load((tmp_path / "prometheus.yml").read_text())["scrape_configs"]
    [lookup] = job["dns_sd_configs"]
    replicas = {n for n, each in services.items() if "build" in each and not each.get("entrypoint")}
    assert set(lookup["names"]) == replicas
    for name in replicas:
        settings = service_settings(services[name]["environment"], monkeypatch)
        assert settings.http_port == lookup["port"]
