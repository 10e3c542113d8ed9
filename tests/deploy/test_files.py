import re
import subprocess
import sys

import pytest

from tests.support.prometheus import DEPLOY


@pytest.mark.usefixtures("_prometheus")
@pytest.mark.parametrize(
    "command", ["check rules --lint-fatal alerts.yml", "test rules alerts.test.yml"]
)
def test_promtool_passes_the_rules(command):
    done = subprocess.run(
        ["promtool", *command.split()], cwd=DEPLOY, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_fires_in_some_case_and_is_documented():
    def alerts_in(path):
        return set(re.findall(r"Streammeans[A-Z]\w+", path.read_text()))

    assert (
        alerts_in(DEPLOY / "alerts.yml")
        == alerts_in(DEPLOY / "alerts.test.yml")
        == alerts_in(DEPLOY.parent / "docs/monitoring.md")
        != set()
    )


def test_the_committed_dashboard_is_what_its_generator_makes():
    made = subprocess.check_output([sys.executable, DEPLOY / "dashboard.py"], text=True)
    assert made == (DEPLOY / "dashboard.json").read_text()
