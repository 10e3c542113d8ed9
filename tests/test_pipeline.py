import random

import pytest

from processor.errors import UserError
from processor.formats.records import Batch
from processor.model.recipe import Recipe
from processor.opening import Opening
from processor.state import model_file
from tests.support.data import as_arrays, as_objects, blobs, run_pipeline, same_grouping

ROWS, TRUTH = blobs(7000)
VALUES = as_objects(ROWS)


def test_it_finds_the_groups_from_the_first_record_on():
    outputs, snapshot = run_pipeline(VALUES, Recipe(k=4))
    assert same_grouping([output["cluster"] for output in outputs], TRUTH)
    assert [output["offset"] for output in outputs] == list(range(7000))
    assert snapshot.counts.sum() == 7000


@pytest.mark.parametrize("size", [1, 37, 7000])
def test_batching_changes_nothing(size):
    outputs, snapshot = run_pipeline(VALUES, Recipe(k=6), size)
    expected, expected_snapshot = run_pipeline(VALUES, Recipe(k=6))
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
    with pytest.raises(UserError, match="2 not_json"):
        run_pipeline([b"a", b"b"], Recipe(k=2))


def test_warm_up_draws_evenly_from_partitions_that_arrive_one_after_another():
    def generation(order):
        opening = Opening(Recipe(k=3))
        for partition in order:
            opening.add(Batch(partition, range(6000), [b"[%d]" % partition] * 6000))
        return opening.make_generation()

    forward, backward = generation([0, 1, 2]), generation([2, 1, 0])
    assert sorted(forward.centroids.ravel()) == pytest.approx([0, 1, 2])
    assert forward.centroids.tolist() == backward.centroids.tolist()
