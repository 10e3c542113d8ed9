"""Prometheus metrics, made from the service's reports."""

import math
import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from processor.formats.records import SKIPS, Reason
from processor.observe.drift_metrics import drift_gauges
from processor.observe.gauges import gauge, gauges
from processor.observe.waste import Waste
from processor.report import Commit, Report

RECENT_RECORDS = 1000
EVENTS = ("born", "retired", "returned", "new_fields", "drift_started", "drift_ended")


class _GroupRegistry(CollectorRegistry):
    """Names the group on every series, so that one Prometheus can tell models apart."""

    def __init__(self, group: str) -> None:
        super().__init__()
        # Many scrape configurations have a `group` of their own, which would displace ours.
        self._labels = {"kafka_group": group} if group else {}

    def collect(self) -> Iterator[Metric]:
        for family in super().collect():
            family.samples = [
                sample._replace(labels=sample.labels | self._labels) for sample in family.samples
            ]
            yield family


class Metrics(Collector):
    """Counters are this process's own work. Gauges about clusters describe the whole model."""

    def __init__(self, group: str = "") -> None:
        self.report = Report()
        self.reported_at = time.monotonic()
        self.recent_cost: float | None = None
        self.waste = Waste()
        self.registry = _GroupRegistry(group)
        self._records = Counter(
            "streammeans_records",
            "Committed input records, by outcome.",
            ["outcome"],
            registry=self.registry,
        )
        for outcome in ("labelled", "dead_lettered", "skipped"):
            self._records.labels(outcome)
        self._rejected = Counter(
            "streammeans_rejected",
            "Committed records that were dead-lettered or skipped, by reason.",
            ["reason"],
            registry=self.registry,
        )
        for reason in Reason:
            self._rejected.labels(reason)
        self._cost = Counter(
            "streammeans_cost",
            "Sum of squared distances of the records that this process has committed.",
            registry=self.registry,
        )
        self._lost = Counter(
            "streammeans_lost_records",
            "Input offsets that were deleted before they were read.",
            registry=self.registry,
        )
        self._events = Counter(
            "streammeans_events", "Committed events, by kind.", ["event"], registry=self.registry
        )
        for event in EVENTS:
            self._events.labels(event)
        self._commit_time = Histogram(
            "streammeans_commit_duration_seconds",
            "Time to flush and commit a transaction.",
            registry=self.registry,
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    @property
    def troubles(self) -> list[str]:
        """What keeps a live service from being of use."""
        return [trouble for trouble in (self.report.paused_by, self.waste.alarm) if trouble]

    def observe(self, report: Report) -> None:
        if report.commit:
            self._count(report.commit)
        self.report, self.reported_at = report, time.monotonic()

    def _count(self, commit: Commit) -> None:
        self._commit_time.observe(commit.duration_s)
        self._cost.inc(commit.tally.cost)
        self._records.labels("labelled").inc(commit.tally.labelled)
        for reason, count in commit.tally.rejected.items():
            self._records.labels("skipped" if reason in SKIPS else "dead_lettered").inc(count)
            self._rejected.labels(reason).inc(count)
        self._lost.inc(commit.tally.lost)
        for event in commit.tally.events:
            self._events.labels(event.event).inc()
        self.waste.add(commit.tally)
        if labelled := commit.tally.labelled:
            mean = commit.tally.cost / labelled
            earlier = mean if self.recent_cost is None else self.recent_cost
            self.recent_cost = mean + (earlier - mean) * math.exp(-labelled / RECENT_RECORDS)

    def collect(self) -> Iterator[Metric]:
        report = self.report
        yield gauge("ready", "1 while the model is restored and in its group.", report.ready)
        # A hung loop leaves every other gauge as it was, lag included.
        silent_s = time.monotonic() - self.reported_at
        yield gauge("loop_age_seconds", "Time since the loop last came round.", silent_s)
        yield gauge("paused", "1 while it cannot go on; /healthz says why.", bool(report.paused_by))
        yield gauge(
            "rejected_ratio", "Share of recent records dead-lettered or filtered.", self.waste.share
        )
        yield gauges("lag_records", "Input records not yet committed.", "partition", report.lag)
        if self.recent_cost is not None:
            yield gauge("recent_cost", "Mean squared distance of recent records.", self.recent_cost)
        if report.checkpoint_time_s is not None:
            age_s = max(0, time.time() - report.checkpoint_time_s)
            yield gauge("checkpoint_age_seconds", "Time since the last checkpoint.", age_s)
        if model := report.model:
            ids = sorted(model.ids.tolist())
            sizes = {id_: model.counts[id_] for id_ in ids}
            costs = {id_: model.costs[id_] for id_ in ids}
            yield gauge("generation", "The model's generation.", model.generation.number)
            yield gauge("model_records", "Records labelled, ever.", model.counts.sum())
            yield gauge("running_cost", "Sum of squared distances, ever.", model.costs.sum())
            yield gauges("centroid_records", "Records ever given this id.", "centroid", sizes)
            yield gauges("centroid_cost", "Sum of their squared distances.", "centroid", costs)
            yield _names({id_: model.generation.names.get(id_, "") for id_ in ids})
            if report.drift:
                yield from drift_gauges(report.drift, model)


def _names(by_id: dict[int, str]) -> Metric:
    """Apart from the other series, so that naming a cluster breaks none of them."""
    meaning, labels = "Always 1, for each live cluster and its name.", ["centroid", "name"]
    family = GaugeMetricFamily("streammeans_centroid_info", meaning, labels=labels)
    for id_, name in by_id.items():
        family.add_metric([str(id_), name], 1)
    return family
