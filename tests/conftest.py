import os
import shutil

import pytest
from hypothesis import settings

from tests.support import broker
from tests.support.kafka import Deployment

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def require(is_present, hint):
    """A developer may lack a tool; CI may not."""
    if not is_present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(hint)


@pytest.fixture(autouse=True)
def _no_options_from_the_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("STREAMMEANS_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def brokers():
    require(broker.has_docker() or broker.has_maven(), broker.INSTALL_HINT)
    with broker.real_broker() as address:
        yield address


@pytest.fixture
def deployment(brokers, tmp_path):
    with Deployment(brokers, tmp_path) as deployment:
        yield deployment


def on_own_cluster(values):
    """The `deployment` of a module that has a `cluster`, with these values in its input."""

    @pytest.fixture
    def deployment(cluster, tmp_path):
        with Deployment(cluster.address, tmp_path) as deployment:
            deployment.create()
            deployment.send(values)
            yield deployment

    return deployment


@pytest.fixture(scope="session")
def _prometheus():
    is_present = shutil.which("prometheus") and shutil.which("promtool")
    require(is_present, "install Prometheus, with its promtool")
