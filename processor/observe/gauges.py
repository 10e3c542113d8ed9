"""Gauges that are made at each scrape."""

from collections.abc import Mapping
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric


def gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"streammeans_{name}", meaning, value=value)


def gauges(name: str, meaning: str, label: str, values: Mapping[Any, float]) -> Metric:
    family = GaugeMetricFamily(f"streammeans_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family
