import json
import math
from datetime import UTC, datetime

import numpy as np
import pytest

from processor.cli.main import main
from processor.cli.start import load_start
from processor.formats import event_time
from processor.settings import StartSettings
from tests.support.data import around, as_arrays, as_objects, blobs

PNG = b"\x89PNG"


@pytest.fixture
def run(tmp_path, capsys, caplog, monkeypatch):
    """Run a command on these records, and return its standard output."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level("INFO")

    def run(command, values, *flags, status=0):
        (tmp_path / "in.jsonl").write_bytes(b"\n".join(values))
        assert main([command, "in.jsonl", *map(str, flags)]) == status
        return capsys.readouterr()[status]

    return run


@pytest.mark.parametrize("d", [1, 2, 5])
def test_fit_finds_k_saves_a_model_and_draws(run, tmp_path, caplog, d):
    values = as_objects(blobs(2000, k=3, d=d)[0])

    run("fit", values, "--save-model", "model.json", "--plot", "fit.png")

    clusters = json.loads((tmp_path / "model.json").read_text())["clusters"]
    assert sorted(round(cluster["centroid"][0]) for cluster in clusters) == [0, 20, 40]
    assert sum(cluster["count"] for cluster in clusters) == 2000
    assert "Converged" in caplog.text
    assert (tmp_path / "fit.png").read_bytes().startswith(PNG)


def test_fit_says_when_it_hit_the_limit(run, caplog):
    run(
        "fit", as_arrays(around([[0, 0]], 500)), "--k", 5, "--init", "random", "--max-iterations", 2
    )
    assert "not yet converged, after 2 iterations" in caplog.text


def test_a_fields_name_stays_text_in_tables_and_plots(run):
    values = [json.dumps({"[red]$\\x$": n % 3, "b": n % 2}).encode() for n in range(9)]
    assert "[red]$\\x$" in run("fit", values, "--k", 2, "--plot", "fit.png")


def test_control_codes_in_a_name_reach_no_table_plot_or_log(run, tmp_path):
    values = [json.dumps({"a\x1b[2J": n % 3}).encode() for n in range(9)]
    table = run("fit", values, "--k", 2, "--plot", "fit.svg", "--save-model", "m.json")
    error = run("cluster", values, "--model", "m.json", "--features", "b", status=1)
    for text in (table, (tmp_path / "fit.svg").read_text(encoding="utf-8"), error):
        assert "a\\x1b[2J" in text


@pytest.mark.parametrize("stem", ["w" * 300, "温度" * 3], ids=["long", "wide"])
def test_names_do_not_squeeze_the_numbers_out_of_a_table(run, monkeypatch, stem):
    monkeypatch.setenv("COLUMNS", "80")
    values = [json.dumps({f"{stem}{at}": n % 2 for at in "abcdef"}).encode() for n in range(10)]
    table = run("fit", values, "--k", 2)
    assert table.count("50% ████████") == 2
    assert "…" not in table


def test_elbow_suggests_k_or_says_there_are_no_groups(run, tmp_path):
    text = run("elbow", as_arrays(blobs(1000, k=5)[0]), "--max-k", 12, "--plot", "elbow.png")
    assert "Suggested k: 5. The curve bends clearly" in text
    assert text.count("█\n") + text.count("█ ") == 12
    assert (tmp_path / "elbow.png").read_bytes().startswith(PNG)
    assert "no clear groups" in run("elbow", as_arrays(around([[0, 0]], 1000)), "--max-k", 20)
    assert "Suggested k: 1" in run("elbow", [b"[1]"], "--plot", "elbow.png")


def test_cluster_writes_events(run, tmp_path):
    rows = np.r_[around([[0], [30]], 12_000), around([[90]], 1000)]
    last = json.loads(run("cluster", as_arrays(rows), "--events", "e.jsonl").splitlines()[-1])
    first, second, drift = map(json.loads, (tmp_path / "e.jsonl").read_text().splitlines())
    assert first == {
        "event": "born",
        "records": 0,
        "clusters": [0, 1],
        "generation": 1,
        "cause": "warm-up",
    }
    assert (second["event"], second["clusters"]) == ("born", [last["cluster"]])
    assert 12_000 < second["records"] < 12_200
    assert (drift["event"], drift["clusters"]) == ("drift_started", second["clusters"])


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_cluster_starts_from_a_model_file_with_its_ids_and_distance(run, tmp_path, distance):
    values = as_objects(around([[50, 0], [0, 50], [-50, 0]], 9000))
    run("fit", values, "--k", 3, "--distance", distance, "--save-model", "first.json")
    run("cluster", values, "--model", "first.json", "--save-model", "second.json")
    first, second = (json.loads((tmp_path / f"{n}.json").read_text()) for n in ("first", "second"))
    assert second["distance"] == distance
    assert [c["count"] for c in second["clusters"]] == [c["count"] for c in first["clusters"]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "has format 2"),
        ({"clusters": []}, "needs clusters"),
        ({"features": ["a", "b"]}, "needs 2 values"),
        ({"distance": "taxi"}, "the distance is"),
        ({"features": ["other"]}, "No record has the model's features"),
    ],
)
def test_a_bad_model_file_is_named(run, tmp_path, change, message):
    model = {"format": 1, "features": ["a"], "clusters": [{"id": 3, "centroid": [1], "count": 9}]}
    (tmp_path / "model.json").write_text(json.dumps(model))
    assert '"cluster":3' in run("cluster", [b'{"a":1}'], "--model", "model.json")
    (tmp_path / "model.json").write_text(json.dumps(model | change))
    assert message in run("cluster", [b'{"a":1}'], "--model", "model.json", status=1)


def test_a_wild_reading_does_not_spoil_a_saved_model(run, tmp_path):
    rows = around([[0, 0], [20, 0], [0, 20]], 6000)
    run("cluster", as_arrays(np.r_[rows, [[1e6, 0]]]), "--k", 3, "--save-model", "model.json")
    run("cluster", as_arrays(rows), "--model", "model.json", "--events", "events.jsonl")
    assert "retired" not in (tmp_path / "events.jsonl").read_text()


@pytest.mark.parametrize(("spelling", "is_used"), [("%Y-%m-%d %H:%M", True), ("%d/%m/%Y", False)])
def test_a_model_without_a_time_takes_one_that_reads_in_only_one_way(spelling, is_used, tmp_path):
    clusters = [{"id": 0, "centroid": [0], "count": 1, "spread": 1}]
    (tmp_path / "m.json").write_text(
        json.dumps({"format": 1, "features": ["x"], "clusters": clusters})
    )
    settings = StartSettings(model=tmp_path / "m.json", time_field="date")
    record = json.dumps({"date": datetime(2024, 2, 1, tzinfo=UTC).strftime(spelling)}).encode()

    seconds = event_time.read(record, load_start(settings).layout.time)

    assert seconds == 1_706_745_600 if is_used else math.isnan(seconds)
