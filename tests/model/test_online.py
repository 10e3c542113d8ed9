"""The record-by-record update, with no review in between."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processor.model.model import Model
from tests.support.data import Stream, blobs

DISTANCES = ["euclidean", "manhattan", "minkowski:3.5", "minkowski:inf", "cosine"]


def unreviewed(opening, **options):
    stream = Stream(opening, **options)
    stream.model.leads = False
    return stream


def obvious_update(rows, generation):
    order, k = generation.recipe.order, len(generation.ids)
    means = generation.centroids.copy()
    weights = np.tile(generation.weights[:, None], rows.shape[1])
    ids, distances = [], []
    for row in rows:
        present = ~np.isnan(row)
        if generation.recipe.distance == "cosine":
            row = row / np.linalg.norm(row[present]) * np.sqrt(present.mean())
            gaps = [
                1 - row[present] @ m[present] / np.linalg.norm(m) / present.mean() for m in means
            ]
        else:
            scaled = ((row - means) / generation.scale)[:, present]
            gaps = [
                np.linalg.norm(scaled[j], order) / present.mean() ** (1 / order) for j in range(k)
            ]
        j = int(np.argmin(gaps))
        ids.append(generation.ids[j])
        distances.append(max(0, gaps[j]))
        if (
            gaps[j] ** (1 if generation.recipe.distance == "cosine" else 2)
            <= generation.review.fences[j]
        ):
            weights[j, present] += 1
            means[j, present] += ((row - means[j]) / weights[j])[present]
    return ids, distances, means


def test_a_hand_computed_stream():
    stream = unreviewed(np.array([[0.0], [10.0]]), k=2, scale="none")
    low = stream.id_at(0)

    ids, distances, _ = stream.feed(np.array([[2.0], [4.0], [7.0]]))

    assert (ids == low).tolist() == [True, True, False]
    assert distances.tolist() == [2, 3, 3]
    assert sorted(stream.centroids.ravel()) == [2, 8.5]
    assert stream.model.snapshot().costs[low] == 13


@given(st.integers(1, 20), st.integers(2, 20), st.sampled_from(DISTANCES), st.integers(0, 1000))
def test_the_kernel_matches_the_obvious_version(k, d, distance, seed):
    random = np.random.default_rng(seed)
    spread = 1 if distance == "cosine" else 10 ** random.uniform(-3, 3, d)
    rows = random.standard_t(3, size=(160, d)) * spread
    rows[60:, 1:][random.random((100, d - 1)) < 0.1] = np.nan
    stream = unreviewed(rows[:60], k=k, distance=distance)
    expected_ids, expected_distances, means = obvious_update(rows[60:], stream.model.generation)
    if distance == "cosine":
        means /= np.linalg.norm(means, axis=1, keepdims=True)

    ids, distances, _ = stream.feed(rows[60:])

    assert ids.tolist() == expected_ids
    np.testing.assert_allclose(distances, expected_distances, rtol=1e-8, atol=1e-12)
    np.testing.assert_allclose(stream.centroids, means, rtol=1e-8)


def test_shards_add_up_to_the_same_model():
    rows, _ = blobs(900)
    whole, split = (unreviewed(rows, k=4, half_life="200records") for _ in range(2))
    whole.feed(rows)
    for partition, part in enumerate(np.split(rows, 3)):
        split.feed(part, partition=partition)

    joined = Model(split.model.recipe)
    joined.adopt(split.model.generation, split.model.shards)

    np.testing.assert_allclose(joined.snapshot().centroids, whole.centroids)
    assert joined.snapshot().counts.tolist() == whole.model.snapshot().counts.tolist()


def test_counts_go_past_two_to_the_thirty_one():
    stream = Stream(np.zeros((1, 1)), k=1, half_life="7d")
    stream.feed(np.zeros((10, 1)))
    model, many = stream.model, 2**32 - 5
    model.shard(0).counts += many
    model.shard(0).records += many
    model.clock = model.clock._replace(looked_at=many)
    model.adopt(dataclasses.replace(model.generation, weights=np.array([float(many)])))

    stream.feed(np.zeros((10, 1)))

    assert model.snapshot().counts.tolist() == [many + 20]
    assert stream.centroids.tolist() == [[0]]


@pytest.mark.parametrize("learning_rate", [None, (1.0, 0.0), (7.5, 40.0)])
def test_the_textbook_rules_match_their_reference(learning_rate):
    rows, k = np.random.default_rng(0).normal(size=(5000, 4)), 5
    rows[1] = rows[0]
    centroids, counts, labels = rows[:k].copy(), np.ones(k), list(range(k))
    for t, row in enumerate(rows[k:], start=k + 1):
        j = ((centroids - row) ** 2).sum(axis=1).argmin()
        counts[j] += 1
        rate = learning_rate[0] / (learning_rate[1] + t) if learning_rate else 1 / counts[j]
        centroids[j] += rate * (row - centroids[j])
        labels.append(j)

    stream = Stream(rows[:1], k=k, algorithm="textbook", learning_rate=learning_rate)
    first_ids = stream.feed(rows[:3])[0]
    assert stream.centroids.tolist() == rows[:3].tolist()
    ids = np.concatenate([first_ids, stream.feed(rows[3:])[0]])

    assert ids.tolist() == labels
    np.testing.assert_allclose(stream.centroids, centroids, rtol=0, atol=1e-12)
