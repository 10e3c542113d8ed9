"""The drift signals as gauges. They describe the whole model, so every replica has the same."""

from collections.abc import Iterator

import numpy as np
from prometheus_client.core import Metric

from processor.drift.view import DriftView
from processor.model.model import Snapshot
from processor.observe.gauges import gauge, gauges

MAX_FEATURES_SHOWN = 32


def drift_gauges(drift: DriftView, model: Snapshot) -> Iterator[Metric]:
    open_count = sum(not episode.end for episode in drift.episodes)
    yield gauge(
        "baseline_progress", "How much of the baseline is learned, from 0 to 1.", drift.progress
    )
    yield gauge("drift_episodes", "Drift episodes started, ever.", drift.started)
    yield gauge("drift_episodes_open", "Drift episodes that have not ended.", open_count)
    yield gauge("drift_devices", "Devices that are drifting on their own.", drift.drifting_devices)
    if not (signals := drift.signals):
        return
    yield gauge("drift_cost_ratio", "Recent cost over the baseline's.", signals.cost_ratio)
    yield gauge(
        "drift_share_change", "Share of records that changed cluster.", signals.share_change
    )
    yield gauge(
        "drift_outlier_ratio", "Share of records far from the baseline.", signals.outlier_ratio
    )
    yield gauge(
        "drift_missing_ratio", "Share of values that are missing.", signals.missing_ratios.mean()
    )
    yield gauge(
        "drift_stuck_features", "Features that have stopped moving.", signals.is_stuck.sum()
    )

    shifts = dict(zip(model.ids.tolist(), signals.shifts(model.centroids).tolist(), strict=True))
    yield gauges(
        "centroid_shift", "Distance from the baseline, in cluster radii.", "centroid", shifts
    )

    # A category has one series, as its values are the input's.
    layout, by_column = model.generation.layout, signals.feature_cost_ratios
    categories = [by_column[columns].max(initial=0) for columns in layout.category_columns]
    ratios, names = np.append(by_column[: len(layout.numbers)], categories), layout.field_names
    # The worst of a wide vector would be others at each scrape, and each would start a series.
    worst = np.argsort(-ratios)[:MAX_FEATURES_SHOWN]
    shown = worst if len(names) <= MAX_FEATURES_SHOWN else worst[ratios[worst] > 2]
    by_name = {names[feature]: ratios[feature] for feature in sorted(shown)}
    yield gauges("drift_feature_cost_ratio", "The cost ratio of one feature.", "feature", by_name)
