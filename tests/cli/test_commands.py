import json

from tests.support.broker import free_port
from tests.support.data import as_objects, blobs
from tests.support.kafka import streammeans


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
    assert "3 records labelled, 1 rejected (1 not_json)" in done.stderr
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
    assert sorted(round(float(row[5])) for row in rows) == [28, 61, 70, 83]


def test_the_demo_takes_a_file(tmp_path):
    (tmp_path / "rows.jsonl").write_bytes(b"\n".join(as_objects(blobs(6000)[0])))
    assert "6,000 records" in streammeans("demo", tmp_path / "rows.jsonl").stdout
