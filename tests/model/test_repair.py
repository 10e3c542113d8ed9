"""What the sample and its reviews make of whole streams."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

from tests.support.data import Stream, around, blobs, cost_of, same_grouping

CORNERS = [[0, 0], [40, 0], [0, 40], [40, 40]]
FAR = [100, 20]


def near(stream, point):
    return np.linalg.norm(stream.centroids - point, axis=1) < 5


def started(rows, **options):
    stream = Stream(rows[:1], **options)
    stream.feed(rows)
    return stream


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_one_pass_is_as_good_as_batch(order):
    random = np.random.default_rng(1)
    truth = random.integers(20, size=15_000)
    rows = random.normal(random.uniform(0, 40, (20, 3))[truth], 1.5)
    rows = rows[truth.argsort()] if order == "sorted" else rows

    stream = started(rows, k=20, scale="none")

    best = KMeans(20, n_init=10, random_state=0).fit(rows).inertia_
    assert cost_of(rows, stream.centroids) <= 1.02 * best


@pytest.mark.parametrize("k", [None, 4])
def test_a_steady_million_changes_no_id(k):
    rows = around(CORNERS, 1_000_000)
    stream = started(rows[:10_000], k=k)
    ids = [stream.id_at(corner) for corner in CORNERS]

    labels = stream.feed(rows[10_000:])[0]

    assert not [event for event in stream.events if event.records > 10_000]
    assert [stream.id_at(corner) for corner in CORNERS] == ids
    assert set(labels) == set(ids)


@pytest.mark.parametrize("k", [None, 6])
def test_a_cluster_that_appears_vanishes_and_returns_has_one_id_and_disturbs_no_other(k):
    stream = started(around(CORNERS, 20_000), k=k, half_life="2000records")
    ids = set(stream.model.generation.ids.tolist())

    stream.feed(around([*CORNERS, FAR], 10_000, seed=1))
    newcomer = stream.id_at(FAR)
    assert newcomer not in ids
    # With more clusters than groups, a group may be split anew, but its larger part keeps an id.
    assert all(
        np.isin(stream.model.generation.ids[near(stream, c)], list(ids)).any() for c in CORNERS
    )

    stream.feed(around(CORNERS, 20_000, seed=2))
    assert newcomer not in stream.model.generation.ids

    stream.feed(around([*CORNERS, FAR], 10_000, seed=3))
    assert stream.id_at(FAR) == newcomer
    story = [event.event for event in stream.events if newcomer in event.clusters]
    assert story == ["born", "retired", "returned"]


def test_moving_clusters_are_followed_and_keep_their_ids():
    rows = around(CORNERS, 60_000) + np.linspace(0, 15, 60_000)[:, None]
    stream = started(rows[:10_000], k=4, scale="none", half_life="1000records")
    ids = [stream.id_at(corner) for corner in CORNERS]

    stream.feed(rows[10_000:])

    assert [stream.id_at(np.add(corner, 15)) for corner in CORNERS] == ids
    recent = rows[-3000:]
    assert cost_of(recent, stream.centroids) <= 1.05 * KMeans(4, n_init=10).fit(recent).inertia_


@pytest.mark.parametrize("place", [0, 3, 500, 15_000])
@pytest.mark.parametrize("size", [300, 1e9, 1e99])
def test_a_lone_wild_reading_sets_no_scale_drags_nothing_and_gets_no_cluster(place, size):
    rows = around(CORNERS, 30_000)
    clean = started(rows, k=6)
    dirty = Stream(np.insert(rows, place, [size, 20], axis=0)[:1], k=6)

    is_outlier = dirty.feed(np.insert(rows, place, [size, 20], axis=0))[2]

    assert is_outlier[place] or place < 100
    assert is_outlier.sum() < 30
    np.testing.assert_allclose(dirty.model.generation.scale, clean.model.generation.scale, rtol=0.3)
    assert all(np.linalg.norm(c - CORNERS, axis=1).min() < 1.5 for c in dirty.centroids)


def test_a_lasting_new_regime_stops_being_an_outlier():
    stream = started(around(CORNERS, 50_000))
    is_outlier = stream.feed(around([FAR], 2000))[2]
    assert is_outlier[0]
    assert is_outlier[1000:].mean() < 0.01
    assert len(stream.centroids) == 5


def test_mixed_units_weigh_alike_and_centroids_are_in_the_inputs_units():
    random = np.random.default_rng(0)
    a, b = random.integers(2, size=(2, 5000))
    rows = np.c_[random.normal(a * 1e-3, 1e-5), random.normal(b * 1e5, 1e3), np.full(5000, 0.1)]
    stream = started(rows, k=4)
    assert same_grouping(stream.feed(rows)[0], a + 2 * b)
    np.testing.assert_allclose(stream.centroids.max(axis=0), [1e-3, 1e5, 0.1], rtol=0.01)


def test_a_column_that_starts_constant_counts_once_it_moves():
    random = np.random.default_rng(0)
    valve = np.r_[np.zeros(20_000), random.integers(2, size=5000)]
    rows = np.c_[random.normal(size=25_000), valve * 1e-6]
    stream = Stream(rows[:8192], k=4)

    ids = stream.feed(rows)[0][21_000:]

    assert not set(ids[valve[21_000:] == 0]) & set(ids[valve[21_000:] == 1])


@pytest.mark.parametrize("is_unit_length", [True, False])
def test_embeddings_are_left_alone(is_unit_length):
    random = np.random.default_rng(0)
    rows = random.normal(size=(500, 64)) * random.uniform(0.5, 1.5, 64)
    if is_unit_length:
        rows[:, 0] *= 1e-6
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    assert (Stream(rows, k=3).model.generation.scale == 1).all()


def test_wide_data_in_mixed_units_is_no_embedding():
    rows = np.random.default_rng(0).normal(size=(500, 64)) * np.r_[np.ones(63), 1000]
    assert Stream(rows, k=3).model.generation.scale[-1] == pytest.approx(1000, rel=0.1)


def test_rows_with_missing_values_find_their_clusters():
    rows, truth = blobs(20_000, d=4)
    rows[:, :3][np.random.default_rng(0).random((20_000, 3)) < 0.3] = np.nan
    stream = started(rows[:10_000])
    assert same_grouping(stream.feed(rows[10_000:])[0], truth[10_000:])
    np.testing.assert_allclose(np.sort(stream.centroids, axis=0).T, [[0, 20, 40, 60]] * 4, atol=0.2)


def test_cosine_groups_by_direction_and_keeps_centres_of_unit_length():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=3000)
    rows = random.normal(np.eye(3)[truth], 0.05) * 10 ** random.uniform(-2, 2, (3000, 1))
    stream = started(rows, distance="cosine")
    assert same_grouping(stream.feed(rows)[0], truth)
    np.testing.assert_allclose(np.linalg.norm(stream.centroids, axis=1), 1)


@pytest.mark.parametrize(
    ("rows", "k", "centroids"),
    [
        pytest.param([[1, 2], [3, 4], [5, 9]], 8, [[1, 2], [3, 4], [5, 9]], id="fewer than k"),
        pytest.param([[0.1, 7]] * 3000, 8, [[0.1, 7]], id="all equal"),
        pytest.param([[0.1, 7]] * 3000, None, [[0.1, 7]], id="all equal, k auto"),
        pytest.param([[0, 0], [2, 6]] * 1500, 1, [[1, 3]], id="k=1"),
        pytest.param([[0], [1], [10], [11]] * 750, 2, [[0.5], [10.5]], id="one feature"),
        pytest.param([[1e9], [1e9 + 1]] * 1500, 2, [[1e9], [1e9 + 1]], id="near 1e9"),
    ],
)
@pytest.mark.parametrize("scale", ["auto", "none"])
@pytest.mark.parametrize("opening", [1, 8192])
def test_edge_cases(rows, k, centroids, scale, opening):
    rows = np.array(rows, float)
    stream = Stream(rows[:opening], k=k, scale=scale)
    is_outlier = stream.feed(rows)[2]
    np.testing.assert_allclose(sorted(stream.centroids.tolist()), centroids, rtol=0, atol=1e-6)
    assert not is_outlier[100:].any()


@pytest.mark.parametrize("opening", [1, 4000])
def test_many_dimensions_leave_no_centre_stranded_on_one_row(opening):
    random = np.random.default_rng(0)
    truth = random.integers(20, size=4000)
    rows = random.normal(random.uniform(-1, 1, (20, 200))[truth])
    stream = Stream(rows[:opening], k=20, scale="none")
    stream.feed(rows)
    assert same_grouping(stream.feed(rows)[0], truth)


def test_many_starved_centres_are_mended_early():
    random = np.random.default_rng(0)
    rows = random.normal(0.7 * random.normal(size=(256, 96))[random.integers(256, size=5000)])
    stream = started(rows[:4000], k=128, scale="none")
    assert len(set(stream.feed(rows[4000:])[0])) > 115


@pytest.mark.parametrize(("size", "glitches"), [(100, 2), (100, 4), (20_000, 30)])
def test_a_few_scattered_glitches_get_no_cluster(size, glitches):
    rows, random = around(CORNERS, size), np.random.default_rng(0)
    glitched = random.choice(size, glitches, replace=False)
    rows[glitched, 0] = 9999 if glitches == 2 else 10 ** random.uniform(3, 9, glitches)
    stream = Stream(rows, k=4)
    assert stream.feed(rows)[2][glitched].all()
    assert all(near(stream, corner).any() for corner in CORNERS)


def test_a_new_regime_far_noisier_than_the_rest_gets_a_cluster():
    stream = started(around(CORNERS, 50_000), k=5)
    stream.feed(around([[10, 10]], 2000) * 30)
    assert stream.centroids.max() == pytest.approx(300, abs=5)
