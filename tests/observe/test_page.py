import json
from dataclasses import replace

import numpy as np
import pytest

from processor.cli.main import main
from processor.observe.page import history, live, plane
from processor.observe.page.content import Content
from processor.observe.page.file_report import FileReport
from processor.observe.page.history import History
from processor.report import Commit, Report, Tally
from tests.observe.streams import FIELD, KEY, SHAPES, VALUE, hostile, reports, shaped
from tests.support.data import around, as_arrays, as_objects, blobs


def shown(some_reports):
    """As if they had come a second apart."""
    kept = History()
    for second, report in enumerate(some_reports):
        kept.add(report, second)
    return json.loads(Content("pumps", is_live=True).json(kept.past))["model"]


def later(report, number, cost=0.0):
    """After `number` more commits of ten records each."""
    model = replace(report.model, counts=report.model.counts + 10 * number)
    return replace(report, model=model, commit=Commit(Tally(labelled=10, cost=cost)))


@pytest.mark.parametrize("name", SHAPES)
def test_every_record_and_centroid_has_a_place(name):
    model, (_, k, width) = shown(shaped(name)), SHAPES[name]
    assert (len(model["clusters"]), model["map"]["features"]) == (k, width)
    trails = [place for trail in model["map"]["trails"] for place in trail["places"]]
    assert np.isfinite(np.array(model["map"]["dots"]["places"] + trails, float)).all()


def test_traits_are_the_features_that_differ_in_real_units():
    centres = np.full((2, 8), 100.0)
    centres[1, 5] = 160
    model = shown(reports(as_objects(around(centres, 2000)), k=2, scale="none"))
    traits = sorted((each["traits"][0] for each in model["clusters"]), key=lambda t: t["value"])
    assert [(t["name"], round(t["value"])) for t in traits] == [("x5", 100), ("x5", 160)]
    assert traits[0]["overall"] == pytest.approx(130, abs=2)


def test_an_episode_names_its_device_and_lies_where_it_was_read():
    model = shown(hostile())
    [episode] = model["episodes"]
    assert (episode["devices"], episode["changes"][0]["feature"]) == ([KEY], FIELD)
    assert episode["start"]["at"] == (episode["start"]["records"] - 1) // 200
    assert model["timeline"]["learning"] == [[0, 9]]
    assert f"mode={VALUE}" in model["shareNames"]


def test_history_is_bounded_and_keeps_the_mean_cost(monkeypatch):
    report, kept = shaped("one cluster")[-1], History(step=1, span=5000)
    monkeypatch.setattr(history, "MAX_TRAIL_BYTES", 10 * report.model.centroids.nbytes)
    for second in range(20_000):
        kept.add(later(report, second, cost=30), second)
        assert len(kept.past.moments.marks) <= history.MAX_MOMENTS
        assert len(kept.past.footprints.marks) <= 10
    timeline = json.loads(Content("", True).json(kept.past))["model"]["timeline"]
    assert timeline["range"] == pytest.approx([15_000, 20_000], abs=100)
    assert {cost for _, cost in timeline["costs"]} == {3}


def test_other_features_start_the_history_and_the_map_again():
    kept, content = History(), Content("", True)
    for second, report in enumerate([*shaped("missing values"), shaped("100 clusters")[-1]]):
        kept.add(report, second)
        model = json.loads(content.json(kept.past))["model"]
    assert (model["map"]["features"], model["timeline"]["costs"]) == (5, [])


def test_the_plane_stays_until_it_hides_too_much():
    generation = replace(shaped("missing values")[-1].model.generation, scale=np.ones(3))
    centres = np.array([[0.0, 0, 0], [30, 0, 0], [0, 20, 0]])
    first = plane.choose(None, generation, centres, around(centres, 500))
    with_a_wild_one = np.r_[around(centres, 500, seed=1), [[0, 0, 1e9]]]
    assert plane.choose(first, generation, centres + 1, with_a_wild_one) is first
    centres = np.r_[centres, [[0, 0, 90]]]
    turned = plane.choose(first, generation, centres, around(centres, 500))
    assert np.linalg.norm(turned.axes[2]) > 0.9
    assert turned.axes[:, 0] @ first.axes[:, 0] > 0.9


def test_a_report_takes_a_file_name_that_is_not_utf_8():
    assert rb'"source":"caf\\udce9.csv"' in FileReport("caf\udce9.csv").html()


def test_viewers_share_one_answer_for_a_while(monkeypatch):
    monkeypatch.setattr(live, "FRESH_S", 3600)
    page = live.LivePage("pumps")
    first = page.get("/page.json", False, []).body
    page.observe(Report(ready=True))
    assert page.get("/page.json", False, []).body == first


@pytest.mark.parametrize("baseline", ["1000records", "off"])
def test_a_report_runs_along_the_records_and_changes_no_label(tmp_path, capsys, baseline):
    source, report = tmp_path / "in.jsonl", tmp_path / "report.html"
    source.write_bytes(b"\n".join(as_arrays(blobs(3000)[0])))
    outputs = []
    for flags in ([], ["--report", str(report)]):
        assert main(["cluster", str(source), "--baseline", baseline, *flags]) == 0
        outputs.append(capsys.readouterr().out.splitlines())
    assert outputs[0] == outputs[1]
    text = report.read_text(encoding="utf-8").split('type="application/json">')[1]
    model = json.loads(text.split("</script>")[0])["model"]
    assert model["timeline"]["range"][1] == 3000
    assert len(model["timeline"]["costs"]) > 50
    assert (model["drift"] is None) == (baseline == "off")
