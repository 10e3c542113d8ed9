"""The image, without an engine and with one."""

import json
import os
import re
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest
import yaml
from llvmlite.binding import get_host_cpu_features

from processor import compiled
from processor.demo import sensors
from tests.conftest import require
from tests.deploy import engineless
from tests.support import broker
from tests.support.kafka import Replica, wait_for

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]

ROUNDS = 160  # past the baseline and the failing pump
READINGS = [json.loads(value) for batch in sensors.readings(ROUNDS, 1) for value in batch.values]
ENCODINGS = {
    "json": lambda each: json.dumps(each).encode(),
    "influx": lambda each: "p,pump={pump} temp={temp},bar={bar},shake={shake}".format(**each),
    "csv": lambda each: "{temp},{rpm},{bar},{shake}".format(**each),
    "float64": lambda each: struct.pack("<4d", *(each[name] for name in sensors.FIELDS)),
}
FAMILIES = list(compiled.FAMILIES)
USABLE = FAMILIES[FAMILIES.index(compiled.family_of(get_host_cpu_features())) :]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    python = engineless.find_python()
    hint = f"install bubblewrap and python{engineless.python_version()}"
    require(shutil.which("bwrap") and python, hint)
    folder = tmp_path_factory.mktemp("image")
    yield engineless.build(folder, python)
    shutil.rmtree(folder)


class Container(Replica):
    """The image's own command, told nothing but variables."""

    def __init__(self, image, deployment, log_path, command=None, **env):
        self.port, self._log_path, self._image = broker.free_port(), log_path, image
        self._env = {
            "STREAMMEANS_BROKERS": deployment.brokers,
            "STREAMMEANS_INPUT_TOPIC": deployment.input,
            "STREAMMEANS_HTTP_PORT": str(self.port),
            "NUMBA_DEBUG_CACHE": "1",
            "PYTHONUNBUFFERED": "1",
        } | env
        command = command or image.commands["ENTRYPOINT"] + image.commands["CMD"]
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                image.container(command, **self._env), stdout=log, stderr=log
            )

    def is_healthy(self):
        check = self._image.container(self._image.commands["HEALTHCHECK"], **self._env)
        return subprocess.run(check, capture_output=True).returncode == 0

    def stop(self):
        """bubblewrap passes no signal on."""
        pid = self.process.pid
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGTERM)
        assert self.process.wait(60) == 0, self.log

    def assert_compiled_nothing(self, family):
        assert set(re.findall(r"data loaded from .*/precompiled/([\w-]+)/", self.log)) == {family}
        assert not re.findall(".*was not precompiled", self.log)


@pytest.fixture
def start(image, deployment, tmp_path):
    containers = []

    def start(command=None, **env):
        log_path = tmp_path / f"container-{len(containers)}.log"
        containers.append(Container(image, deployment, log_path, command, **env))
        return containers[-1]

    deployment.create(partitions=2)
    yield start
    for container in containers:
        container.kill()
        print(re.sub(r"(?m)^\[cache\].*\n", "", container.log))


def send(deployment, readings, format_="json"):
    for partition in (0, 1):
        deployment.send(list(map(ENCODINGS[format_], readings[partition::2])), partition)


def test_it_is_not_root_and_can_write_nowhere(image):
    script = "id -u; find / -xdev -type d -writable"
    done = subprocess.run(image.container(["sh", "-c", script]), capture_output=True, text=True)
    [uid] = done.stdout.split()
    assert int(uid) > 0


def test_it_has_the_extras_that_a_service_needs(image):
    modules = "import processor.kafka.registry.client, aws_msk_iam_sasl_signer.MSKAuthTokenProvider"
    subprocess.run(image.container(["python", "-c", modules]), check=True)


@pytest.mark.parametrize(
    ("format_", "distance", "family"),
    [
        ("json", "euclidean", None),
        ("influx", "manhattan", USABLE[-1]),
        ("csv", "minkowski:3", USABLE[len(USABLE) // 2]),
        ("float64", "cosine", None),
    ],
)
def test_it_learns_drifts_and_restores_without_compiling(
    start, deployment, format_, distance, family
):
    env = {"STREAMMEANS_DISTANCE": distance, "STREAMMEANS_BASELINE": "4000records"}
    env["STREAMMEANS_PAGE"] = "on"
    # Choosing k is slow with some distances, so only the cases on the default family do it.
    env |= {"NUMBA_CPU_NAME": family, "STREAMMEANS_K": "4"} if family else {}
    hot = [each | {"temp": each["temp"] + 40, "bar": each["bar"] * 9} for each in READINGS[:6000]]
    for readings in (READINGS, hot):
        send(deployment, readings, format_)
        container = start(**env).wait_for_records(len(readings))
        page = container.get("/")[1]
        for path in ("/page.json", re.search(r'src="\.(.*?)"', page)[1]):
            assert container.get(path)[0] == 200
        if readings is hot:
            wait_for(lambda: container.metric("drift_episodes"))  # noqa: B023
        container.stop()
        container.assert_compiled_nothing(family or USABLE[0])
    assert len(deployment.outputs()) == len(READINGS) + len(hot)


def test_a_kernel_that_the_store_lacks_is_compiled_with_a_warning(image):
    script = "from processor.formats.json_scan import Scanner; Scanner([('a',)])"
    command = image.container(["python", "-c", script], NUMBA_CPU_NAME="")
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert re.search("_insert.* was not precompiled", done.stderr)


def test_bad_data_fails_no_probe(start, deployment):
    bad = [b"\xff{", b"", b'{"note": "no number"}'] * 4000
    deployment.send(bad)
    container = start().wait_for_records(len(bad))
    assert container.is_healthy()
    assert container.get("/readyz")[0] == 200
    container.stop()
    assert not container.is_healthy()


def test_the_replicas_of_compose_learn_from_its_sensors(start, deployment):
    services = yaml.safe_load((engineless.ROOT / "docker-compose.yml").read_text())["services"]
    env = services["streammeans"]["environment"] | {
        "STREAMMEANS_BROKERS": deployment.brokers,
        "STREAMMEANS_INPUT_TOPIC": deployment.input,
    }
    pumps, replicas = start(services["sensors"]["entrypoint"], **env), [start(**env), start(**env)]
    for replica in replicas:
        replica.wait_for_records(2000)
    for container in (pumps, *replicas):
        container.stop()
    for replica in replicas:
        replica.assert_compiled_nothing(USABLE[0])
    assert deployment.model()["features"] == list(sensors.FIELDS)


@pytest.fixture
def engine_image():
    if not broker.has_docker():
        pytest.skip("needs a Docker engine")  # the tests above stand in for this one
    from testcontainers.core.image import DockerImage

    with DockerImage(engineless.ROOT, dockerfile_path="deploy/Dockerfile") as built:
        yield str(built)


def test_the_image_runs_on_an_engine(engine_image, deployment):
    from testcontainers.core.container import DockerContainer

    deployment.create(partitions=2)
    send(deployment, READINGS)
    # The broker advertises a loopback address.
    container = DockerContainer(engine_image).with_kwargs(read_only=True, network_mode="host")
    container.with_envs(
        STREAMMEANS_BROKERS=deployment.brokers,
        STREAMMEANS_INPUT_TOPIC=deployment.input,
        STREAMMEANS_HTTP_PORT=str(deployment.port),
    )
    with container:
        wait_for(lambda: container.get_wrapped_container().logs().count(b"Reading partitions"))
        wait_for(lambda: len(deployment.outputs()) == len(READINGS))
        running = container.get_wrapped_container()
        wait_for(lambda: running.reload() or running.health == "healthy", 90, interval_s=1)
        assert b"was not precompiled" not in running.logs()
