"""The parts of the benchmark harness that need no broker, at a tiny size."""

import io
import json

import pytest

from benchmarks import chart, data, online, report
from benchmarks.bench import Bench
from benchmarks.outputs import check_labels
from benchmarks.peers import pandas_chunks
from processor.files.cluster import cluster
from processor.files.reader import read_batches
from processor.settings import LabelSettings


def test_a_duel_becomes_a_table_and_a_chart(tmp_path):
    path = data.write(tmp_path, data.readings(2 * online.BATCH + online.HELD_OUT, 3, 4, 0), "npy")

    def ours():
        return online.stream(online.Ours, path, k=4, seed=0)

    with Bench() as bench:
        row = bench.duel("tiny", "rows/s", ours, "a snail", lambda: {"value": 1}, target=2)

    assert row.ours[0]["held-out cost"] == pytest.approx(3, rel=0.5)
    assert ", met |" in report.markdown([row])
    chart.draw([row], tmp_path / "chart.svg")
    assert "a snail" in (tmp_path / "chart.svg").read_text()


def test_the_pandas_peer_writes_what_cluster_writes(tmp_path):
    path = data.write(tmp_path, data.readings(500, 3, 4, 0))
    ours, theirs = io.BytesIO(), io.BytesIO()
    cluster(read_batches(path), LabelSettings(k=4), ours, lambda _: None, None)
    pandas_chunks.cluster(path, 4, theirs)

    ours, theirs = (check_labels(out.getvalue().splitlines()) for out in (ours, theirs))
    assert [record["input"] for record in theirs] == [record["input"] for record in ours]
    with pytest.raises(AssertionError, match="offset 1 is missing"):
        check_labels(map(json.dumps, theirs[::2]))
