"""The drift signals at one moment, safe to read from any thread. All are effect sizes."""

from dataclasses import dataclass, replace

import numpy as np

from processor.arrays import Floats
from processor.drift.channels import NARROWEST, spans
from processor.drift.episodes import Episode
from processor.drift.monitor import Monitor
from processor.drift.recent import Stretch
from processor.drift.reference import Reference


@dataclass(frozen=True)
class Signals:
    """Over the last few hundred records of each partition, weighted by the partitions' sizes."""

    reference: Reference
    cost_ratio: float  # to the baseline's
    feature_cost_ratios: Floats  # (d,)
    missing_ratios: Floats  # (d,) shares of records
    is_stuck: Floats  # (d,) 1 where a feature has stopped moving in some partition
    outlier_ratio: float
    share_change: float  # the share of records that would have to change cluster to undo it

    def shifts(self, centroids: Floats) -> Floats:
        """How far each of these is from the baseline's nearest cluster, in radii of that."""
        reference, factors = self.reference, self.reference.factors
        nearest = reference.measure(centroids)[0]
        gaps = np.linalg.norm((centroids - reference.centroids[nearest]) * factors, axis=1)
        radii = np.linalg.norm(reference.spreads[nearest] * factors, axis=1)
        shifts: Floats = gaps / radii.clip(1e-300)
        return shifts


@dataclass(frozen=True)
class DriftView:
    progress: float  # of the baseline, from 0 to 1
    signals: Signals | None  # from the first few hundred records
    episodes: list[Episode]  # the open ones and the last that ended, oldest first
    started: int  # episodes, ever
    drifting_devices: int
    recent: list[Stretch]  # the last records of this replica's partitions, oldest first in each

    @classmethod
    def of(cls, monitor: Monitor) -> "DriftView | None":
        if not monitor.is_on:
            return None
        lookouts = list(monitor.current.values()) if monitor.model.generation else []
        seen = np.array([each.watch.seen for each in lookouts])
        progress = np.array([each.draft.progress for each in lookouts]) @ seen / max(seen.sum(), 1)
        findings = (finding for each in lookouts for finding in each.watch.open_findings)
        return cls(
            progress=float(progress),
            signals=_signals(monitor) if lookouts else None,
            episodes=[replace(episode) for episode in monitor.episodes.latest],
            started=monitor.episodes.started,
            drifting_devices=len({name for finding in findings for name in finding.devices}),
            recent=[stretch for each in lookouts for stretch in each.recent.stretches],
        )


def _signals(monitor: Monitor) -> Signals | None:
    watches = [lookout.watch for lookout in monitor.current.values()]
    parts = [(watch.levels, watch.seen) for watch in watches if watch.levels]
    if not parts or not (reference := monitor.current_reference):
        return None
    at, weights = spans(reference.centroids.shape[1]), [seen for _, seen in parts]
    count = at["shares"].start  # the partitions' references may have other clusters
    now = np.average([levels.now[:count] for levels, _ in parts], axis=0, weights=weights)
    usual = np.average([levels.bands.usual[:count] for levels, _ in parts], axis=0, weights=weights)
    moved = [np.abs(levels.now - levels.bands.usual)[at["shares"]].sum() / 2 for levels, _ in parts]
    # A feature that has never moved has no cost to compare with.
    costs, usual_costs = now[at["cost"]], usual[at["cost"]]
    floor = (NARROWEST["cost"] / 4 - usual_costs).clip(0)
    return Signals(
        reference=reference,
        cost_ratio=float((costs + floor).sum() / (usual_costs + floor).sum()),
        feature_cost_ratios=(costs + floor) / (usual_costs + floor),
        missing_ratios=now[at["missing"]],
        is_stuck=np.any([levels.is_raised[at["stuck"]] for levels, _ in parts], axis=0) * 1.0,
        outlier_ratio=float(now[at["outliers"]][0]),
        share_change=float(np.average(moved, weights=weights)),
    )
