import numpy as np

from processor.drift.view import DriftView
from processor.observe.drift_metrics import MAX_FEATURES_SHOWN
from processor.observe.metrics import Metrics
from processor.report import Report
from tests.support.drift import Watched

WIDTH, DEVICES = 200, 500


def samples(metrics):
    return [sample for family in metrics.registry.collect() for sample in family.samples]


def test_every_series_names_the_group():
    assert {each.labels.get("kafka_group") for each in samples(Metrics("pumps"))} == {"pumps"}


def test_a_hung_loop_shows_until_it_reports_again():
    metrics = Metrics()
    metrics.reported_at -= 1000
    assert metrics.registry.get_sample_value("streammeans_loop_age_seconds") >= 1000
    metrics.observe(Report())
    assert metrics.registry.get_sample_value("streammeans_loop_age_seconds") < 1000


def test_wide_vectors_from_many_devices_add_series_only_for_the_worst_features():
    random, metrics = np.random.default_rng(0), Metrics()
    watched = Watched(random.normal(size=(1000, WIDTH)), "2000records", k=1)

    def series_after(count, shift):
        devices = [b"pump-%d" % (n % DEVICES) for n in range(count)]
        watched.feed(random.normal(size=(count, WIDTH)) + shift, devices=devices)
        metrics.observe(Report(True, watched.model.snapshot(), DriftView.of(watched.monitor)))
        return {(each.name, *each.labels.values()) for each in samples(metrics)}

    def features(*columns):
        return {("streammeans_drift_feature_cost_ratio", str(column)) for column in columns}

    steady = series_after(3000, 0)
    assert len(steady) < 100
    assert series_after(1000, 4 * (np.arange(WIDTH) == 7)) - steady == features(7)
    added = series_after(1000, 4) - steady
    assert len(added) == MAX_FEATURES_SHOWN
    assert added < features(*range(WIDTH))
