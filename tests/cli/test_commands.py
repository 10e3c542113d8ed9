import json
import re
import subprocess
import urllib.request

import pytest

from processor.demo import sensors
from processor.model.recipe import Recipe
from processor.settings import DemoSettings
from processor.state import model_file
from tests.support.broker import free_port
from tests.support.data import as_objects, blobs, run_pipeline, same_grouping
from tests.support.kafka import COMMAND, streammeans, wait_for
from tests.support.shapes import SHAPES, readings


def test_cluster_labels_stdin_and_reports_what_it_could_not(tmp_path):
    lines = '{"t": 20, "id": 1}\n{"t": 80, "id": 2}\noops\n{"t": 22, "id": 3}\n'
    saved = tmp_path / "model.json"

    done = streammeans(
        "cluster", "-", "--k", 2, "--features", "t", "--save-model", saved, input=lines
    )

    cold, hot, cold_again = map(json.loads, done.stdout.splitlines())
    assert cold["cluster"] == cold_again["cluster"] != hot["cluster"]
    assert (cold_again["offset"], cold_again["input"]) == (3, {"t": 22, "id": 3})
    assert "offset 2, 'oops'" in done.stderr
    assert "3 records labelled, 1 rejected (1 unreadable)" in done.stderr
    model = json.loads(saved.read_text())
    assert (model["format"], model["features"]) == (1, ["t"])
    assert sorted((round(c["centroid"][0]), c["count"]) for c in model["clusters"]) == [
        (21, 2),
        (80, 1),
    ]


def test_a_misspelt_feature_is_named():
    done = streammeans("cluster", "-", "--features", "tmep", input='{"temp": 1}\n')
    assert (done.returncode, done.stdout) == (1, "")
    assert "tmep" in done.stderr
    assert "Traceback" not in done.stderr


def test_an_unreachable_broker_is_named():
    address = f"127.0.0.1:{free_port()}"
    done = streammeans("model", "show", "--brokers", address, "--input-topic", "pumps")
    assert done.returncode == 1
    assert f"Kafka at {address}" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_demo_finds_the_simulated_regimes():
    done = streammeans("demo", "--duration", 3)
    assert done.returncode == 0, done.stderr
    assert "3,000 records" in done.stdout
    rows = [line.split() for line in done.stdout.splitlines() if "█" in line]
    assert sorted(float(row[5]) for row in rows) == pytest.approx([28, 61, 70, 83], abs=1)
    assert "Learning the baseline" in done.stdout


def test_the_demo_serves_its_page_and_names_the_failing_pump():
    with subprocess.Popen([COMMAND, "demo"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            [address] = next(filter(None, (re.findall(r"http://\S+", s) for s in demo.stdout)))

            def episodes():
                with urllib.request.urlopen(f"{address}page.json", timeout=30) as reply:
                    return (json.load(reply)["model"] or {}).get("episodes")

            assert address.startswith("http://127.0.0.1:")
            assert wait_for(episodes, 90, 0.5)[-1]["devices"] == ["pump-17"]
        finally:
            demo.terminate()
        assert re.search(r"Drift 1 \(open\): shake went from .* on pump-17", demo.stdout.read())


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


def test_preview_shows_each_field_with_its_reason_and_values():
    lines = b"\n".join(SHAPES["events"].write(readings(300))).decode()
    done = streammeans("preview", "-", "--ignore", "cart*", "--missing", "-1,-2", input=lines)
    rows = {
        line.split()[0]: " ".join(line.split()[1:])
        for line in done.stdout.splitlines()
        if line.strip()
    }
    assert rows["status"].startswith("taken a category 40")
    assert rows["user"].startswith("left out the name of a device, site or user u-")
    assert rows["ts"].startswith("left out the event time 2026-01-01T00:00:00Z")
    assert rows["cart_total"].startswith("left out in --ignore")


def test_a_model_file_labels_the_same_fields_in_another_format(tmp_path):
    stream, saved = readings(600), tmp_path / "model.json"
    metrics, lines = (b"\n".join(SHAPES[s].write(stream)).decode() for s in ("Telegraf", "Influx"))
    assert streammeans("fit", "-", "--save-model", saved, input=metrics).returncode == 0
    outputs, _ = run_pipeline(
        lines.encode().splitlines(), Recipe(k=3), known=model_file.load(saved).known()
    )
    assert same_grouping([output["cluster"] for output in outputs], [r.regime for r in stream])


def test_a_table_shows_categories_as_shares():
    lines = "".join(
        json.dumps({"x": n % 7, "kind": "[b]" if n % 4 else "c"}) + "\n" for n in range(80)
    )
    assert "[b] 75%, c 25%" in streammeans("fit", "-", "--k", 1, input=lines).stdout


@pytest.mark.parametrize(
    ("carry", "kept"),
    [
        ("none", {}),
        ("tags.host,PM2.5,gone", {"input": {"tags.host": "a", "PM2.5": [1], "gone": None}}),
    ],
)
def test_carry_chooses_what_an_output_keeps(carry, kept):
    line = '{"t": 1, "tags": {"host": "a"}, "PM2.5": [1]}'
    output = json.loads(streammeans("cluster", "-", "--carry", carry, input=line).stdout)
    assert {name: output[name] for name in list(output)[6:]} == kept
