import json

import pytest

from processor.model.recipe import Recipe
from processor.state import model_file
from tests.support.broker import free_port
from tests.support.data import run_pipeline, same_grouping
from tests.support.kafka import streammeans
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
