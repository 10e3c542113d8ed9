import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processor.features.layout import array_layout
from processor.model.model import Model
from processor.model.recipe import Recipe
from processor.model.warm_up import warm_up
from tests.support.data import blobs, same_grouping


def start(rows, k, previous=None, **options):
    model = Model()
    model.adopt(warm_up(rows, array_layout(rows.shape[1]), Recipe(k, **options), previous, False))
    return model


def obvious_update(rows, generation):
    centroids, weights = generation.centroids.copy(), generation.weights.copy()
    ids, distances = [], []
    for row in rows:
        gaps = [np.linalg.norm((row - centroid) / generation.scale) for centroid in centroids]
        nearest = int(np.argmin(gaps))
        ids.append(generation.ids[nearest])
        distances.append(gaps[nearest])
        weights[nearest] += 1
        centroids[nearest] += (row - centroids[nearest]) / weights[nearest]
    return ids, distances, centroids


def test_a_hand_computed_stream():
    model = start(np.array([[0.0], [10.0]]), k=2, scale="none")
    low = model.generation.ids[model.generation.centroids.argmin()]

    assignments = model.learn(0, np.array([[2.0], [4.0], [7.0]]))

    assert (assignments.ids == low).tolist() == [True, True, False]
    assert assignments.distances.tolist() == [2, 3, 3]
    assert sorted(model.snapshot().centroids.ravel()) == [2, 8.5]
    assert model.snapshot().costs[low] == 13


@given(k=st.integers(1, 20), d=st.integers(1, 20), seed=st.integers(0, 1000))
def test_the_kernel_matches_the_obvious_version(k, d, seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(150, d)) * 10 ** random.uniform(-3, 3, d)
    model = start(rows[:50], k)
    ids, distances, centroids = obvious_update(rows[50:], model.generation)

    assignments = model.learn(0, rows[50:])

    assert assignments.ids.tolist() == ids
    np.testing.assert_allclose(assignments.distances, distances, rtol=1e-8)
    np.testing.assert_allclose(model.snapshot().centroids, centroids, rtol=1e-8)


def test_shards_add_up_to_the_same_model():
    rows, _ = blobs(900)
    whole, split, joined = start(rows, 4), start(rows, 4), Model()
    whole.learn(0, rows)
    for partition, part in enumerate(np.split(rows, 3)):
        split.learn(partition, part)

    joined.adopt(split.generation, split.shards)

    np.testing.assert_allclose(joined.snapshot().centroids, whole.snapshot().centroids)
    assert joined.snapshot().counts.tolist() == whole.snapshot().counts.tolist()


def test_mixed_units_weigh_alike():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=600)
    rows = np.c_[random.normal(truth, 0.01), random.normal(truth * 1e5, 1e3), np.full(600, 0.1)]
    model = start(rows, 3)
    np.testing.assert_allclose(model.generation.scale[1] / model.generation.scale[0], 1e5, rtol=0.1)
    assert same_grouping(model.learn(0, rows).ids, truth)


def test_only_a_far_record_is_an_outlier():
    rows, _ = blobs(2000)
    model = start(rows, 4)
    assert not model.learn(0, rows).outliers.any()
    assert model.learn(0, np.full((1, 3), 500.0)).outliers.all()


@pytest.mark.parametrize("rows", [np.ones((1, 2)), np.ones((50, 2)), np.eye(3)])
def test_it_makes_no_more_clusters_than_distinct_rows(rows):
    model = start(rows, 8)
    assert len(model.generation.ids) == len(np.unique(rows, axis=0))
    assert model.learn(0, rows).distances.max() < 1e-12
