import numpy as np
import pytest

from processor.model import choose_k, fit
from processor.model.points import Points
from tests.support.data import Stream, around


def suggestion(rows, max_k=40):
    curve = fit.wcss_curve(Points(rows, 2.0), max_k, np.random.default_rng(0))
    return choose_k.suggest(np.array(list(curve))[::-1], max_k=max_k)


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
