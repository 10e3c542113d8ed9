"""Install as a user would, and run the demo far from the sources."""

import json
import os
import re
import subprocess
import sys
import urllib.request
import venv
from pathlib import Path

import pytest

from tests.support.kafka import wait_for

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]

ROOT = Path(__file__).parents[2]


def wheel(folder):
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder]
    subprocess.run([*build, ROOT], check=True)
    [built] = folder.glob("*.whl")
    return built


def last_commit(_):
    return f"git+{ROOT.as_uri()}"


def get(url):
    with urllib.request.urlopen(url, timeout=30) as reply:
        return reply.read().decode()


@pytest.mark.parametrize("source", [wheel, last_commit])
def test_a_new_install_runs_the_demo_and_its_page(source, tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    venv.create(tmp_path / "venv", with_pip=True)
    bin_, printed = tmp_path / "venv/bin", tmp_path / "printed"
    install = [bin_ / "pip", "install", "--quiet", "--no-compile", source(tmp_path)]
    subprocess.run(install, env=env, check=True)

    with printed.open("w") as out:
        command = [bin_ / "streammeans", "demo", "--duration", "600"]
        demo = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=out)
    try:
        url = wait_for(lambda: re.search(r"http://\S+", printed.read_text()), 90)[0]
        wait_for(lambda: json.loads(get(f"{url}page.json"))["model"], 240, interval_s=1)
        library = re.search(r'<script src="\./(.*?)"', get(url))[1]
        assert "plotly.js" in get(url + library)
        demo.terminate()
        assert demo.wait(120) == 0
    finally:
        demo.kill()
    assert "shake" in printed.read_text().partition(url)[2]
