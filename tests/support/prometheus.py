"""A real Prometheus on loopback, with the project's alert rules."""

import json
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from tests.support.broker import free_port
from tests.support.kafka import wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"
JOB = "streammeans"


class Prometheus:
    def __init__(self, port, process):
        self._url, self._process = f"http://127.0.0.1:{port}", process

    def is_ready(self):
        assert self._process.poll() is None, "Prometheus has exited; its own output says why"
        try:
            with urllib.request.urlopen(f"{self._url}/-/ready", timeout=10):
                return True
        except OSError:
            return False

    def ask(self, path, **parameters):
        url = f"{self._url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            with urllib.request.urlopen(url, timeout=10) as reply:
                return json.load(reply)["data"]
        except urllib.error.HTTPError as reply:
            raise AssertionError(f"{parameters}: {reply.read().decode()}") from reply

    def values(self, query):
        """The present value of each series, by the values of its labels."""
        return {
            ",".join(each["metric"].values()): float(each["value"][1])
            for each in self.ask("query", query=query)["result"]
        }

    def alerts(self):
        return [alert for alert in self.ask("alerts")["alerts"] if alert["state"] == "firing"]

    def rules(self):
        return [rule for group in self.ask("rules")["groups"] for rule in group["rules"]]


@contextmanager
def scraping(ports, folder):
    """Yield a Prometheus that scrapes these ports. Nothing need listen on them yet."""
    targets = [f"127.0.0.1:{port}" for port in ports]
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(DEPLOY / "alerts.yml")],
        "scrape_configs": [{"job_name": JOB, "static_configs": [{"targets": targets}]}],
    }
    config, port = folder / "prometheus.yml", free_port()
    config.write_text(json.dumps(settings))
    flags = [f"--config.file={config}", f"--storage.tsdb.path={folder}/tsdb", "--log.level=warn"]
    with subprocess.Popen(
        ["prometheus", *flags, f"--web.listen-address=127.0.0.1:{port}"]
    ) as process:
        try:
            prometheus = Prometheus(port, process)
            wait_for(prometheus.is_ready)
            yield prometheus
        finally:
            process.kill()
