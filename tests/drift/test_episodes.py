from dataclasses import replace

import numpy as np
import pytest

from processor.drift.devices import MAX_DEVICES
from processor.drift.draft import MAX_ROWS
from processor.drift.monitor import Monitor, Pin
from processor.drift.view import DriftView
from processor.model.generation import Receipt
from processor.model.steering import Request, Reset, Rollback
from tests.support.drift import DAY_S, START_S, Watched, cycles, noise, regimes

KINDS = ["independent", "persistent", "heavy"]
ONSET = 12_000


def watch(rows, **feeding):
    return Watched(rows[:5000], k=5).feed(rows, **feeding)


def watch_frozen(rows):
    """Quicker where the model would repair all the time."""
    watched = Watched(rows[:5000], k=5)
    watched.model.is_frozen = True
    return watched.feed(rows)


def stream(kind="independent", n=30_000):
    centres, scatter = regimes(kind, n)
    return centres + scatter


@pytest.mark.parametrize("kind", KINDS)
def test_a_steady_stream_is_quiet(kind):
    watched = watch(stream(kind, 200_000))
    view = DriftView.of(watched.monitor)
    assert (watched.events, view.progress) == ([], 1)
    assert view.signals.cost_ratio == pytest.approx(1, abs=0.3)


def test_noise_that_spare_clusters_slice_is_still_known_to_persist():
    parts = [100 * p + sum(regimes("persistent", 255_000, k=2, seed=100 + p)) for p in range(4)]
    watched = Watched(np.vstack([part[:2048] for part in parts]), partitions=4)
    assert watched.feed(parts[0][:110_000]).events == []


@pytest.mark.parametrize("period_s", [10, 900])
def test_days_and_weekends_are_normal_at_any_rate(period_s):
    week = 7 * DAY_S // period_s
    rows, times_s = cycles(4 * week, period_s)
    watched = Watched(rows[:week][:8192], "7d", half_life="off").feed(rows[: week // 2], times_s)
    assert DriftView.of(watched.monitor).progress == pytest.approx(0.5, abs=0.1)
    watched.feed(rows[week // 2 :], times_s[week // 2 :])
    assert (watched.events, DriftView.of(watched.monitor).progress) == ([], 1)
    assert len(watched.monitor.lookouts[0].draft.rows) <= MAX_ROWS


def test_a_backlog_of_unlike_partitions_is_quiet_and_their_drift_is_one_episode():
    parts = [100 * p + sum(regimes("persistent", 24_000, k=2, seed=p)) for p in range(3)]
    watched = Watched(np.vstack([part[:2000] for part in parts]), partitions=3)
    for partition, part in enumerate(parts):
        watched.feed(part[:ONSET], partition=partition)
    assert watched.events == []
    for rows in (slice(ONSET, 15_000), slice(15_000, None)):
        for partition, part in enumerate(parts):
            watched.feed(part[rows] + 4 * np.eye(6)[2] * (rows.start == ONSET), partition=partition)
    assert [(e.event, e.features) for e in watched.events] == [
        ("drift_started", ["2"]),
        ("drift_ended", ["2"]),
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_shift_starts_and_ends_once_with_its_size_in_the_inputs_units(kind):
    rows = 10 * stream(kind)
    rows[ONSET:20_000, 3] += 40

    start, end = watch(rows).events

    assert (start.signal, start.features, start.episode, end.episode) == ("cost", ["3"], 1, 1)
    assert ONSET < start.records < ONSET + 200
    assert 20_000 < end.records < 24_000
    assert start.changes[0]["after"] - start.changes[0]["before"] == pytest.approx(40, abs=15)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("features", [[4], range(6)])
def test_doubled_noise_is_reported_once(kind, features):
    centres, scatter = regimes(kind, 30_000)
    scatter[ONSET:, features] *= 2
    [start] = watch(centres + scatter).events
    assert ONSET < start.records < ONSET + 2000
    assert int(start.features[0]) in features


@pytest.mark.parametrize("every", [1, 10, 50])
def test_a_new_cluster_is_named_by_the_id_that_it_is_born_with(every):
    centres, scatter = regimes("independent", 30_000)
    centres[ONSET::every] = place = np.array([70.0, -10, 30, 70, 0, 20])
    watched = Watched((centres + scatter)[:5000], k=6).feed(centres + scatter, batch=10)
    [start] = watched.events
    assert ONSET < start.records < ONSET + 2000
    assert start.clusters[0] == watched.id_at(place)


def test_a_ramp_cannot_hide_behind_a_model_that_follows_it():
    rows = stream(n=60_000)
    rows[ONSET:, 1] += np.linspace(0, 3, 60_000 - ONSET)
    watched = Watched(rows[:5000], k=5, half_life="500records").feed(rows)
    assert [event.features for event in watched.events] == [["1"]]
    shifts = DriftView.of(watched.monitor).signals.shifts(watched.model.clusters()[1])
    assert shifts.min() > 0.5


def test_an_open_episode_hides_no_other():
    rows = stream(n=40_000)
    rows[ONSET:, 0] += 4
    rows[16_000:, 5] += 4
    rows[20_000::10, 2] += 7
    rows[26_000:, 2] -= 5
    rows[32_000:, 4] = np.nan
    found = [(event.signal, event.features[0]) for event in watch(rows).events]
    assert found == [("cost", "0"), ("cost", "5"), ("cost", "2"), ("cost", "2"), ("missing", "4")]


@pytest.mark.parametrize(("first", "second"), [(4, 12), (4, -4), (8, 16)])
@pytest.mark.parametrize("is_one_cluster", [False, True])
def test_a_shifted_feature_that_shifts_again_starts_another_episode(first, second, is_one_cluster):
    centres, scatter = regimes("independent", 26_000)
    moves = centres[:, 0] == 15 if is_one_cluster else np.ones(len(centres))
    scatter[ONSET:, 3] += first * moves[ONSET:]
    scatter[20_300:, 3] += (second - first) * moves[20_300:]

    _, again = watch_frozen(centres + scatter).events

    assert (again.event, again.features) == ("drift_started", ["3"])
    assert 20_300 < again.records <= 21_000
    assert again.changes[0]["after"] - again.changes[0]["before"] == pytest.approx(second, abs=1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("course", [[4, 4], [0, 20], [9, 9, 4, 4, 9, 9]])
def test_a_shift_that_stays_ramps_or_retraces_its_steps_is_one_episode(kind, course):
    rows, after = stream(kind), np.linspace(0, len(course) - 1, 30_000 - ONSET)
    rows[ONSET:, 3] += np.interp(after, range(len(course)), course)
    assert len(watch_frozen(rows).events) == 1


@pytest.mark.parametrize("distance", [60, 200])
def test_a_ramp_is_one_episode_though_it_is_steep_or_passes_other_clusters(distance):
    rows = sum(regimes("independent", 30_000, d=1))
    rows[ONSET:, 0] += np.linspace(0, distance, 30_000 - ONSET)
    assert [event.signal for event in watch_frozen(rows).starts] == ["cost"]


def test_a_shift_that_comes_and_goes_is_one_episode():
    rows = stream()
    rows[ONSET:, 3] += 8 * (np.arange(30_000 - ONSET) % 1200 < 600)
    assert len(watch_frozen(rows).events) == 1


def test_a_stuck_sensor():
    rows = stream()
    rows[:, 2] = np.random.default_rng(1).normal(size=len(rows))
    rows[ONSET:, 2] = 0.1
    [start] = watch(rows).events
    assert (start.signal, start.changes) == ("stuck", [{"feature": "2", "before": 0, "after": 1}])


def test_a_change_in_shares():
    centres, scatter = regimes("independent", 30_000)
    centres[ONSET:] = centres[0]
    watched = watch(centres + scatter)
    [start] = watched.events
    assert (start.signal, start.clusters[0]) == ("shares", watched.id_at(centres[0]))
    assert DriftView.of(watched.monitor).signals.share_change == pytest.approx(0.8, abs=0.03)


def test_a_glitch_is_no_drift():
    rows = stream()
    rows[ONSET : ONSET + 3] = 1e90
    assert watch(rows).events == []


def fleet(n, size=300):
    return [b"pump-%d" % (at % size) for at in range(n)]


@pytest.mark.parametrize("size", [4, 300])
def test_one_device_is_named_and_no_other(size):
    rows = stream(n=ONSET + 400 * 300)
    rows[ONSET + 3 : ONSET + 100 * 300 : size, 1] += 4

    start, end = watch(rows, devices=fleet(len(rows), size)).events

    assert (start.devices, start.features, end.devices) == (["pump-3"], ["1"], ["pump-3"])
    assert start.records < ONSET + 100 * size


def test_an_episode_ends_when_its_device_is_replaced():
    rows, devices = stream(n=60_000), fleet(60_000, 100)
    rows[ONSET + 3 : 30_000 : 100, 1] += 4
    devices[30_003::100] = [b"its successor"] * 300
    assert [event.event for event in watch(rows, devices=devices).events] == [
        "drift_started",
        "drift_ended",
    ]


def test_a_second_device_is_named_while_the_first_still_drifts():
    rows = stream(n=40_000)
    rows[ONSET + 3 :: 10, 1] += 4
    rows[30_008::10, 1] += 4
    found = [event.devices for event in watch(rows, devices=fleet(len(rows), 10)).events]
    assert found == [["pump-3"], ["pump-8"]]


@pytest.mark.parametrize("size", [2, 3, 9])
def test_devices_that_report_in_turn_are_quiet_though_their_noise_persists(size):
    n = 180_000
    own = noise("persistent", n // size, 4 * size, np.random.default_rng(0)).reshape(n, 4)
    rows = own + 20 * (np.arange(n) % size)[:, None]
    watched = Watched(rows[:5000], "40000records", k=size).feed(rows)
    assert watched.events == []


def test_a_tight_cluster_is_judged_by_its_own_spread():
    centres, scatter = regimes("independent", 30_000, k=3)
    is_tight = centres[:, 0] == 0
    scatter[is_tight] /= 10
    scatter[ONSET:, 1] += 0.4 * is_tight[ONSET:]
    watched = Watched((centres + scatter)[:5000], k=3).feed(centres + scatter)
    assert [(e.features, e.clusters[0]) for e in watched.events] == [
        (["1"], watched.id_at(centres[is_tight][0]))
    ]


def test_partitions_that_move_opposite_ways_are_two_episodes():
    rows = stream(n=20_000)
    watched = Watched(rows[:5000], partitions=2, k=5)
    for span, shift in ((slice(10_000), 0), (slice(10_000, None), 4)):
        for partition, sign in enumerate((1, -1)):
            watched.feed(rows[span] + sign * shift * np.eye(6)[0], partition=partition)
    assert len(watched.starts) == 2


def test_the_baseline_can_change_from_a_time_to_records_while_it_is_learned():
    rows = stream()
    watched = Watched(rows[:5000], "7d", k=5).feed(rows[:1000], START_S + np.arange(1000.0))
    lookouts, watched.monitor = watched.monitor.lookouts, Monitor(watched.model, "10000records")
    watched.monitor.lookouts = lookouts
    assert DriftView.of(watched.feed(rows[1000:2000]).monitor).progress == 0.2


def test_a_shift_in_all_devices_names_none():
    rows = stream(n=60_000)
    rows[ONSET:40_000, 1] += 4
    assert [event.devices for event in watch(rows, devices=fleet(len(rows))).events] == [[], []]


def test_a_device_that_was_always_odd_has_not_drifted():
    rows = stream(n=60_000)
    rows[7::100, 1] += 4
    assert watch(rows, devices=fleet(len(rows), 100)).events == []


def test_a_flood_of_new_keys_takes_no_room_and_hides_no_regular():
    rows = stream(n=200_000)
    rows[100_000::500, 1] += 4
    devices = [b"once-%d" % at if at % 500 else b"regular" for at in range(len(rows))]
    watched = watch(rows, devices=devices)
    assert [event.devices for event in watched.events] == [["regular"]]
    assert len(watched.monitor.lookouts[0].devices.slots) <= MAX_DEVICES


def test_at_a_high_rate_a_pause_in_a_drift_does_not_end_it():
    rows = stream(n=60_000)
    rows[ONSET:20_000, 1] += 4
    rows[30_000:40_000, 1] += 4
    # The baseline takes an hour, the drift a second, and then time passes again.
    steps_s = np.where((np.arange(60_000) > ONSET) & (np.arange(60_000) < 50_000), 1e-5, 1)
    watched = Watched(rows[:5000], "1h", k=5).feed(rows, START_S + steps_s.cumsum())
    assert [event.event for event in watched.events] == ["drift_started", "drift_ended"]


def test_batching_changes_no_event():
    rows = stream("persistent")
    rows[ONSET:20_000, 3] += 4

    def events(batch):
        return [(e.event, e.records, e.changes) for e in watch(rows, batch=batch).events]

    assert events(7) == events(1000) != []


def test_signals_show_early_and_episodes_wait_for_the_baseline():
    rows = stream()
    rows[1000:, 0] += 4
    watched = Watched(rows[:500], "20000records", k=5).feed(rows[:500])
    assert DriftView.of(watched.monitor).signals.cost_ratio == pytest.approx(1, abs=0.3)
    watched.feed(rows[500:1400])
    view = DriftView.of(watched.monitor)
    assert (view.progress, view.signals.feature_cost_ratios.argmax()) == (0.07, 0)
    assert watched.feed(rows[1400:]).events == []


def test_a_pin_does_not_cut_short_the_baseline_of_a_later_model():
    rows = stream()
    watched = Watched(rows[:2000], "7d", k=5)
    model = watched.monitor.model
    watched.monitor.pin = Pin(0, cuts_short=1)
    model.adopt(replace(model.current, lineage=2))
    watched.feed(rows[:2000], START_S + np.arange(2000.0))
    assert DriftView.of(watched.monitor).progress < 0.01


def test_a_pin_ends_the_baseline_early_or_makes_the_present_normal():
    rows = stream()
    rows[3000:, 0] += 4
    watched = Watched(rows[:2000], "7d", k=5).feed(rows[:2000], START_S + np.arange(2000.0))
    watched.monitor.pin = Pin(0, cuts_short=1)
    watched.feed(rows[2000:6000])
    watched.monitor.pin = Pin(1)
    watched.feed(rows[6000:])
    assert [event.event for event in watched.events] == ["drift_started", "drift_ended"]
    assert DriftView.of(watched.monitor).signals.cost_ratio == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("records_between", [0, 6000])
def test_a_rollback_of_a_reset_watches_against_what_came_after_the_reset(records_between):
    rows = stream(n=26_000)
    rows[8000:, 0] += 4
    rows[22_000:, 1] += 4
    watched = watch(rows[:10_000])
    model, before = watched.model, watched.model.as_it_stands()

    model.obey(Request(Receipt(1, "reset"), Reset()))
    if len(between := rows[10_000 : 10_000 + records_between]):
        model.warm_up(between, before.layout, {})
        watched.feed(between)
    model.obey(Request(Receipt(2, "rollback"), Rollback(before)))

    assert DriftView.of(watched.monitor).progress == bool(records_between)
    watched.feed(rows[10_000 + records_between :])
    assert [(event.event, event.features) for event in watched.events] == [
        ("drift_started", ["0"]),
        ("drift_ended", ["0"]),
        ("drift_started", ["1"]),
    ]
