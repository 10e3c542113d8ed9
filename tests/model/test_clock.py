import numpy as np
import pytest

from tests.support.data import Stream

DAY_S = 86_400.0
RECORDS = 50_000
TEN_WEEKS = 1.6e9 + np.linspace(0, 70 * DAY_S, RECORDS)


def age_after(times_s, half_life="7d"):
    rows = np.zeros((len(times_s), 1))
    stream = Stream(rows[:1], k=1, half_life=half_life)
    stream.feed(rows, times_s)
    return stream.model.clock.age


def test_a_record_weighs_half_after_a_half_life():
    stream = Stream(np.zeros((1, 1)), k=1, scale="none", half_life="800records")
    stream.model.leads = False
    stream.feed(np.zeros((20_000, 1)))
    stream.feed(np.ones((800, 1)))
    assert stream.centroids.item() == pytest.approx(0.5, abs=0.001)


@pytest.mark.parametrize(("half_life", "age"), [("7d", 10), ("10000records", 5), ("off", 0)])
def test_age_counts_half_lives(half_life, age):
    assert age_after(TEN_WEEKS, half_life) == pytest.approx(age, abs=0.15)


@pytest.mark.parametrize("stray", [np.nan, 1.0, 1.6e9 - 30 * DAY_S, 1.7e9])
def test_missing_late_and_absurd_times_do_no_harm(stray):
    times_s = TEN_WEEKS.copy()
    times_s[np.random.default_rng(0).random(RECORDS) < 0.02] = stray
    assert age_after(times_s) == pytest.approx(10, abs=0.15)


def test_sparse_data_keeps_a_hundred_records_for_each_cluster():
    assert age_after(1.6e9 + np.arange(1000) * DAY_S, "1h") == pytest.approx(10, abs=0.5)


def test_a_leap_in_time_forgets_only_so_much():
    assert age_after(np.r_[np.full(1000, 1e3), np.full(10_000, 1.6e9)]) < 4.5
