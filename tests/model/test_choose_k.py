import numpy as np
import pytest

from processor.features.layout import array_layout
from processor.model import choose_k, fit
from processor.model.points import Points
from tests.support.data import Stream, around


def suggestion(rows, max_k=40):
    layout = array_layout(rows.shape[1])
    return fit.elbow(Points(rows, 2.0), layout, max_k, np.random.default_rng(0))[1]


@pytest.mark.parametrize(("k", "d"), [(2, 1), (3, 8), (12, 2), (33, 5)])
def test_groups_are_counted(k, d):
    grid = np.array(np.unravel_index(np.arange(k), [int(k ** (1 / d)) + 1] * d)).T
    assert suggestion(around(grid * 9, 3000)) == choose_k.Suggestion(k, is_clear=True)


@pytest.mark.parametrize("d", [1, 2, 10])
@pytest.mark.parametrize("shape", ["normal", "uniform"])
def test_no_groups_is_said_and_still_gives_a_useful_k(shape, d):
    found = suggestion(getattr(np.random.default_rng(0), shape)(size=(2000, d)))
    assert not found.is_clear
    assert 4 <= found.k <= 12


def test_fields_that_are_only_noise_do_not_hide_the_groups():
    groups = around([[0, 0, 20], [10, 20, 0], [20, 10, 10]], 3000)
    rows = np.c_[groups, np.random.default_rng(1).random((3000, 3))]
    assert suggestion(rows / rows.std(axis=0)) == choose_k.Suggestion(3, is_clear=True)


def test_one_long_cloud_beside_noise_is_no_group():
    rows = np.random.default_rng(0).normal(size=(3000, 5))
    rows[:, 1] = rows[:, 0] + rows[:, 1] / 9
    assert not suggestion(rows).is_clear


def test_auto_grows_from_one_record_to_many_clusters():
    rows = around(np.random.default_rng(0).normal(size=(40, 10)) * 30, 10_000)
    stream = Stream(rows[:1])
    stream.feed(rows)
    assert len(stream.centroids) == 40


def test_auto_is_reluctant():
    wcss = 1 / np.arange(1, 21) ** 0.6
    assert choose_k.suggest(wcss).k == 8
    assert choose_k.suggest(wcss, current_k=10).k == 10
    assert choose_k.suggest(wcss, current_k=2).k == 8


def test_roughness_at_the_top_of_the_curve_is_no_bend():
    for seed in range(12, 24):
        random = np.random.default_rng(seed)
        rows = np.column_stack([random.normal(size=(300, 10)), random.random(300) < 0.01])
        assert len(Stream(rows, seed=seed).centroids) <= 12
