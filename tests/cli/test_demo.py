import json
import re
import subprocess
import sys
import urllib.request
from contextlib import contextmanager

import pytest

from processor.demo import sensors
from processor.settings import DemoSettings
from tests.support.data import as_objects, blobs, run_pipeline
from tests.support.kafka import COMMAND, streammeans, wait_for

LOSE_THE_ANSWER_TO_A_COMMIT = """
from confluent_kafka import KafkaError, KafkaException
from processor.cli.main import main
from processor.demo import show
from processor.kafka import lookahead, loop
from processor.kafka.transaction import Transactions

def commit(*arguments):
    if (done := real(*arguments)) and done.tally.messages:
        Transactions.commit = real
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
    return done

real, Transactions.commit = Transactions.commit, commit
lookahead.SETTLE_S, loop.RETRY_DELAY_S, show.MAX_IDLE_REPORTS = 0, 0, 20
main()
"""


def get(url):
    with urllib.request.urlopen(url, timeout=30) as reply:
        return reply.read().decode()


@contextmanager
def running(out_path, *arguments):
    """Yields the page's address, then stops the demo. Every wait is bounded."""
    command = [COMMAND, "demo", *arguments]
    with (
        out_path.open("w") as out,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out) as demo,
    ):
        try:
            yield wait_for(lambda: re.search(r"http://\S+/\n", out_path.read_text()))[0].strip()
            demo.terminate()
            assert demo.wait(60) == 0
        finally:
            demo.kill()


def test_the_demo_finds_the_simulated_regimes():
    done = streammeans("demo", "--duration", 3)
    assert done.returncode == 0, done.stderr
    assert "3,000 records" in done.stdout
    rows = [line.split() for line in done.stdout.splitlines() if "█" in line]
    assert sorted(float(row[5]) for row in rows) == pytest.approx([28, 61, 70, 83], abs=1)
    assert "Learning the baseline" in done.stdout


def test_the_demo_serves_its_page_and_names_the_failing_pump(tmp_path):
    with running(out := tmp_path / "out") as address:

        def episodes():
            return (json.loads(get(f"{address}page.json"))["model"] or {}).get("episodes")

        assert address.startswith("http://127.0.0.1:")
        assert wait_for(episodes, 90, 0.5)[-1]["devices"] == ["pump-17"]
    assert re.search(r"Drift 1 \(open\): shake went from .* on pump-17", out.read_text())


def test_the_demo_stops_while_its_input_is_silent(tmp_path):
    with running(out := tmp_path / "out", "-") as address:
        wait_for(lambda: 'partition="3"' in get(f"{address}metrics"))
    assert "Warming up" in out.read_text()


def test_the_demo_ends_after_a_commit_that_seemed_to_fail():
    command = [sys.executable, "-c", LOSE_THE_ANSWER_TO_A_COMMIT, "demo", "--duration", "0.1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "generation" in done.stdout


def test_the_demo_needs_an_end():
    with pytest.raises(ValueError, match="finite"):
        DemoSettings(duration="inf")


def test_the_demo_has_two_drifts_well_within_its_default_run():
    defaults, events = DemoSettings(), []
    rounds = round(0.7 * defaults.duration * 10)
    values = [value for batch in sensors.readings(rounds, 0) for value in batch.values]
    run_pipeline(values, defaults.recipe, events=events, baseline=defaults.baseline)
    drifts = [(e.features[0], e.devices) for e in events if e.event == "drift_started"]
    assert drifts[:2] == [("shake", ["pump-17"]), ("temp", [])]


def test_the_demo_takes_a_file(tmp_path):
    (tmp_path / "rows.jsonl").write_bytes(b"\n".join(as_objects(blobs(6000)[0])))
    assert "6,000 records" in streammeans("demo", tmp_path / "rows.jsonl").stdout
