"""The short cuts to the nearest centre, against measuring everything."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processor.model import batch, nearest
from processor.model.distance import measure, project
from processor.model.points import Points
from processor.model.recipe import COSINE
from tests.support.data import Stream

ORDERS = st.sampled_from([2.0, 1.0, COSINE, 1.5, 4.0, np.inf])
SEEDS = st.integers(0, 10**6)


def awkward_rows(seed, count, width):
    """Near ties, exact ties, far and tiny values, and holes: all that float32 gets wrong."""
    random = np.random.default_rng(seed)
    groups = random.normal(size=(6, width)) * random.choice([0.1, 3, 1e4, 1e9])
    rows = groups[random.integers(6, size=count)] + random.normal(size=(count, width))
    rows = (rows.round() if seed % 3 == 0 else rows) * random.choice([1, 1, 1e-25, 1e20])
    rows[:, 1:][random.random((count, width - 1)) < random.choice([0, 0.02])] = np.nan
    return rows


def all_costs(points, centres):
    ones = np.ones(centres.shape[1])
    return np.array([[measure(r, c, ones, points.order) for c in centres] for r in points.rows])


@given(SEEDS, st.integers(1, 40), ORDERS)
def test_the_shortlist_misses_no_nearer_centre(seed, width, order):
    points = Points(project(awkward_rows(seed, 60, width), order), order)
    centres = project(np.nan_to_num(points.rows[:12]), order)
    plain = all_costs(points, centres)

    labels, costs, floors = points.assign(centres)

    np.testing.assert_allclose(costs, plain.min(axis=1), rtol=1e-12, atol=1e-15 * (not order))
    np.testing.assert_allclose(
        plain[np.arange(60), labels], costs, rtol=1e-12, atol=1e-15 * (not order)
    )
    assert (floors <= np.sort(plain)[:, 1] * (1 + 1e-12) + 1e-15 * (not order)).all()


@given(SEEDS, st.integers(2, 12), ORDERS)
def test_a_solution_that_follows_changes_is_that_of_its_centres(seed, width, order):
    random = np.random.default_rng(seed)
    points = Points(project(awkward_rows(seed, 150, width), order), order)
    solution = batch.settle(batch.seed(points, 10, random))
    grown = batch.grow(solution, 12, random)

    for each in (solution, grown, grown.with_means(), batch.swap(solution, 2, random)):
        np.testing.assert_allclose(
            each.costs, points.assign(each.centres).costs, rtol=1e-12, atol=1e-15 * (not order)
        )
    if len(grown.centres) > 1:
        losses = grown.by_cluster(np.sort(all_costs(points, grown.centres))[:, 1] - grown.costs)
        assert losses[grown.least_useful(1)[0]] <= losses.min() * (1 + 1e-9) + 1e-12 * grown.cost


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "manhattan", "minkowski:4"])
@pytest.mark.parametrize(("width", "k"), [(3, 8), (16, 32), (200, 50)])
def test_the_online_update_gives_the_same_bits_with_and_without_it(distance, width, k, monkeypatch):
    # With no groups and light centroids, near ties and long moves are the rule.
    rows = np.random.default_rng(k).normal(size=(1500, width))
    rows[::50, 0] = np.nan
    outcomes = []
    for min_rows in (nearest.MIN_ROWS, np.inf):
        monkeypatch.setattr(nearest, "MIN_ROWS", min_rows)
        stream = Stream(rows[: 3 * k], k=k, distance=distance)
        stream.model.leads = False
        outcomes.append([*stream.feed(rows), stream.centroids])
    for fast, plain in zip(*outcomes, strict=True):
        assert np.array_equal(fast, plain)
