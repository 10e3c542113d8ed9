import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from processor.drift.monitor import Monitor
from processor.errors import UserError
from processor.formats.decoder import Decoder
from processor.formats.records import Batch
from processor.model.model import Model
from processor.model.recipe import Recipe
from processor.opening import Opening
from processor.pipeline import Pipeline
from processor.state import model_file
from tests.support.data import as_arrays, as_objects, blobs, run_pipeline, same_grouping

ROWS, TRUTH = blobs(14_000)
VALUES = as_objects(ROWS)


def test_it_finds_the_groups_from_the_first_record_on():
    outputs, snapshot = run_pipeline(VALUES, Recipe(k=4))
    assert same_grouping([output["cluster"] for output in outputs], TRUTH)
    assert [output["offset"] for output in outputs] == list(range(14_000))
    assert snapshot.counts.sum() == 14_000


@pytest.mark.parametrize("size", [1, 37, 14_000])
def test_batching_changes_nothing(size):
    values, recipe = as_objects(ROWS[TRUTH.argsort()]), Recipe(k=6, half_life="2000records")
    outputs, snapshot = run_pipeline(values, recipe, size)
    expected, expected_snapshot = run_pipeline(values, recipe)
    assert snapshot.generation.number > 2
    assert outputs == expected
    assert model_file.dumps(snapshot) == model_file.dumps(expected_snapshot)


def test_arrays_and_objects_get_the_same_labels():
    from_arrays, _ = run_pipeline(as_arrays(ROWS), Recipe(k=6))
    from_objects, _ = run_pipeline(VALUES, Recipe(k=6))
    assert [o["distance"] for o in from_arrays] == [o["distance"] for o in from_objects]


def test_bad_records_change_nothing_else():
    dirty, places = list(VALUES), random.Random(0)
    for bad in [b"junk", b"[1,2,3]", b'{"other":1}', b"{}"] * 50:
        dirty.insert(places.randrange(len(dirty)), bad)

    outputs, snapshot = run_pipeline(dirty, Recipe(k=6))

    assert [dirty[output["offset"]] for output in outputs] == VALUES
    assert model_file.dumps(snapshot) == model_file.dumps(run_pipeline(VALUES, Recipe(k=6))[1])


def test_a_file_with_nothing_to_cluster_is_an_error():
    with pytest.raises(UserError, match="2 unreadable"):
        run_pipeline([b"a", b"b"], Recipe(k=2))


def test_warm_up_draws_evenly_from_partitions_that_arrive_one_after_another():
    def centroids(order):
        opening, model = Opening(Recipe(k=3), Decoder(Recipe())), Model(Recipe(k=3))
        for partition in order:
            opening.add(Batch(partition, range(11_000), [b"[%d]" % partition] * 11_000))
        opening.warm_up(model, opening.choose(is_final=True))
        return model.snapshot().centroids.ravel().tolist()

    assert sorted(centroids([0, 1, 2])) == pytest.approx([0, 1, 2])
    assert centroids([0, 1, 2]) == centroids([2, 1, 0])


def test_a_field_that_is_often_text_is_no_feature():
    values = [b'{"t":%d,"x":%s}' % (n % 7, b'"E%d"' % n if n % 2 else b"7") for n in range(100)]
    outputs, snapshot = run_pipeline(values, Recipe(k=2))
    assert (len(outputs), snapshot.generation.layout.names) == (100, ("t",))


def test_a_named_feature_that_no_record_has_is_an_error():
    with pytest.raises(UserError, match="'x9'"):
        run_pipeline(VALUES[:10], Recipe(features=("x0", "x9")))


def test_a_field_that_turns_up_later_is_reported_once_and_changes_nothing():
    later = [
        value[:-1] + b',"new":{"id":"a","level":%d}}' % (n % 2) for n, value in enumerate(VALUES)
    ]
    events = []
    outputs, _ = run_pipeline(VALUES[:12_000] + later[12_000:], Recipe(k=4), events=events)

    [event] = [event for event in events if event.event == "new_fields"]
    assert (event.records, event.features) == (12_000, ["new.id", "new.level"])
    assert distances(outputs) == distances(run_pipeline(VALUES, Recipe(k=4))[0])


def distances(outputs):
    return [output["distance"] for output in outputs]


def test_a_young_model_keeps_its_ids_and_its_memory_when_a_field_joins():
    recipe = Recipe(k=4)
    decoder, model = Decoder(recipe), Model(recipe)
    opening, pipeline, labels = (
        Opening(recipe, decoder),
        Pipeline(Monitor(model, "off"), decoder),
        [],
    )
    # The field comes with records of one group only, so the others are not seen again.
    wider = [value[:-1] + b',"x3":1}' for value in as_objects(ROWS[TRUTH == 0][:900])]
    for start, values in ((0, VALUES[:600]), (600, wider)):
        opening.add(batch := Batch(0, range(start, start + len(values)), values))
        events = opening.warm_up(model, opening.choose(is_final=False))
        for result in pipeline.process(batch):
            labels += [json.loads(output)["cluster"] for output in result.outputs]
            events += model.review() if model.is_review_due else []

    assert model.current.layout.names == ("x0", "x1", "x2", "x3")
    assert model.current.read_ahead is None, "no review has come"
    assert events == []
    assert same_grouping(labels, [*TRUTH[:600], *[0] * 900])


def test_a_review_waits_for_the_end_of_a_message():
    values = as_arrays(ROWS[TRUTH.argsort()])
    messages = [b"[%s]" % b",".join(values[at : at + 700]) for at in range(0, 14_000, 700)]
    outputs, snapshot = run_pipeline(messages, Recipe(k=4))

    assert [(o["offset"], o["index"]) for o in outputs] == [divmod(n, 700) for n in range(14_000)]
    assert snapshot.generation.number > 1
    assert len({(o["offset"], o["generation"]) for o in outputs}) == len(messages)


def two_eras(stamp):
    """A regime at 0 for ten weeks of hourly records, then one at 50."""
    start = datetime(2021, 3, 1, tzinfo=UTC)
    return [
        json.dumps(
            stamp(start + timedelta(hours=hour)) | {"x": 50 * (hour > 1680) + hour % 3}
        ).encode()
        for hour in range(3360)
    ]


@pytest.mark.parametrize(
    "stamp",
    [
        lambda at: {"ts": int(at.timestamp())},
        lambda at: {"date": at.timestamp() / 86_400 + 25_569 + 1e-9},
        lambda at: {"created_at": at.timestamp() * 1000},
        lambda at: {"when": f"{at:%Y/%m/%d %H:%M}"},
        lambda at: {"when": f"{at:%d.%m.%Y %H:%M:%S}"},
        lambda at: {"when": f"{at:%m/%d/%y %I:%M %p}"},
        lambda at: {"when": f"{at:%d %b %Y %H:%M}"},
    ],
)
def test_a_time_field_in_any_spelling_drives_forgetting_and_is_no_feature(stamp):
    _, iso = run_pipeline(two_eras(lambda at: {"when": at.isoformat()}), Recipe(k=1))
    _, other = run_pipeline(two_eras(stamp), Recipe(k=1))
    assert iso.centroids.item() == pytest.approx(51, abs=0.5)
    assert other.centroids.tolist() == iso.centroids.tolist()


def test_a_file_without_a_time_is_never_forgotten():
    _, snapshot = run_pipeline(two_eras(lambda _: {}), Recipe(k=1, half_life="1s"))
    assert snapshot.centroids.item() == pytest.approx(26, abs=0.1)


def test_times_far_in_the_future_are_ignored():
    values = two_eras(lambda at: {"when": at.replace(year=2321).isoformat()})
    assert run_pipeline(values, Recipe(k=1))[1].centroids.item() == pytest.approx(26, abs=0.1)


def test_a_date_that_reads_both_ways_is_named(caplog):
    values = [b'{"day":"01/02/2024 10:%02d","x":1}' % minute for minute in range(60)]
    assert run_pipeline(values, Recipe())[1].generation.layout.time is None
    assert "either number may be the day" in caplog.text
