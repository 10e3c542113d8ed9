"""What is behind a raised channel, from the last records: features, clusters and devices."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from processor.arrays import Bools, Floats, Ints
from processor.drift.channels import MAX_COST, Signal, spans
from processor.drift.levels import Levels
from processor.drift.recent import Stretch
from processor.drift.reference import Reference

MAX_NAMED = 5
LEAST_PART = 0.2  # of the largest part, to be named beside it
CHANGED_COST = 2.0  # between a usual record's cost and a changed one's
MAX_NAME_BYTES = 200


@dataclass(frozen=True)
class Change:
    """A feature's mean and standard deviation in the cluster most affected, in the input's units;
    or for the signals `missing`, `stuck` and `shares`, a share of the records."""

    index: int  # of the feature, or of the place
    before: float
    after: float
    spread_before: float | None = None
    spread_after: float | None = None


@dataclass(frozen=True)
class Explanation:
    """Everything is listed with the most responsible first."""

    signal: Signal
    changes: list[Change]
    places: Floats  # (m, d) where the records concerned lie, to find their clusters of today
    devices: list[bytes] = field(default_factory=list)
    share: float = 1.0  # of the records since it began that are concerned
    features: list[int] = field(default_factory=list)  # all that the records concerned are off in


def explain(
    signal: Signal,
    channels: Sequence[int],
    levels: Levels,
    recent: Stretch,
    reference: Reference,
    device: bytes | None = None,
) -> Explanation:
    """`channels` have just been raised, and `levels` does not say so yet."""
    width = recent.rows.shape[1]
    if signal in ("missing", "stuck", "shares"):
        return _explain_rates(signal, channels, levels, recent.rows, reference)
    rows, devices = recent
    if device:
        rows, devices = rows[[name == device for name in devices]], []
    labels, costs = reference.measure(rows)
    # Features that are raised already belong to an earlier finding.
    costs = np.nan_to_num(costs, nan=1.0) * ~(levels.is_raised[:width] & (device is None))
    is_far, excess = costs.sum(axis=1) > reference.far, np.minimum(costs, MAX_COST) - 1

    if signal == "outliers":
        is_chosen = is_far if is_far.any() else np.ones(len(rows), bool)
    else:
        # From the likeliest start of the change.
        gains = (np.minimum(costs[:, channels], MAX_COST) - CHANGED_COST).sum(axis=1)
        is_chosen = np.arange(len(rows)) >= len(rows) - 1 - gains[::-1].cumsum().argmax()
    weights = excess.sum(axis=1) * is_chosen
    if 2 * weights[is_far].sum() > weights.sum() and (is_far & is_chosen).any():
        is_chosen &= is_far  # a new cluster among records that are as they were

    # Unclipped, so that of two features that both moved far, the further comes first.
    features = _largest((np.sqrt(costs[is_chosen]) - 1).sum(axis=0).clip(0) ** 2)
    features = features if set(features) & set(channels) or not channels else [*channels, *features]
    blame = excess[:, features].sum(axis=1) * is_chosen
    groups = [is_chosen & (labels == j) for j in _largest(np.bincount(labels, blame).astype(float))]
    groups = [group for group in groups if group.any()] or [is_chosen]
    return Explanation(
        signal,
        [_change(f, rows[groups[0]], labels[groups[0]], reference) for f in features[:MAX_NAMED]],
        np.array([_mean(rows[group], reference.centroids[labels[group][0]]) for group in groups]),
        [device] if device else _culprits(devices, blame, is_chosen),
        share=float(is_chosen[is_chosen.argmax() :].mean()),
        features=np.flatnonzero(costs[is_chosen].mean(axis=0) > MAX_COST / 4).tolist(),
    )


def is_knock_on(feature: int, moved: list[int], rows: Floats, reference: Reference) -> bool:
    """Whether a feature's excess cost comes from the minority of rows that are far in others."""
    costs = np.minimum(np.nan_to_num(reference.measure(rows)[1], nan=1.0), MAX_COST)
    is_far, excess = (costs[:, moved] >= MAX_COST).any(axis=1), costs[:, feature] - 1
    return bool(is_far.mean() < 0.5 and excess[is_far].sum() > 0.7 * excess.sum() > 0)


def contradict(one: Explanation, other: Explanation) -> bool:
    """Whether they name different devices, or the same feature moving in opposite directions."""
    if one.devices and other.devices and set(one.devices).isdisjoint(other.devices):
        return True
    first, second = one.changes[0], other.changes[0]
    shifts = [(c.after - c.before) / (c.spread_before or np.inf) for c in (first, second)]
    return first.index == second.index and min(shifts) < -2 and max(shifts) > 2


def _explain_rates(
    signal: Signal, channels: Sequence[int], levels: Levels, rows: Floats, reference: Reference
) -> Explanation:
    span = spans(rows.shape[1])[signal]
    usual, moved = levels.bands.usual[span], (levels.now - levels.bands.usual)[span]
    moved = np.abs(moved) if signal == "shares" else moved * ~levels.is_raised[span]
    named, last = _largest(moved), rows[-100:]
    if signal == "shares":
        labels = reference.measure(last)[0]
        now = np.bincount(labels, minlength=len(usual)) / len(last)
        changes = [Change(place, usual[j].item(), now[j].item()) for place, j in enumerate(named)]
        # What has swollen a cluster may lie in another of today's.
        places = [
            _mean(last[(labels == j) & (now[j] > usual[j])], reference.centroids[j]) for j in named
        ]
        return Explanation(signal, changes, np.array(places))
    is_so = np.isnan(last) if signal == "missing" else last == np.roll(last, 1, axis=0)
    return Explanation(
        signal, [Change(f, usual[f].item(), is_so[:, f].mean().item()) for f in named], rows[:0]
    )


def _largest(parts: Floats) -> list[int]:
    order = np.argsort(-parts, kind="stable")[:MAX_NAMED]
    return [int(at) for at in order if parts[at] >= LEAST_PART * parts.max() or at == order[0]]


def _mean(rows: Floats, otherwise: Floats) -> Floats:
    counts = (~np.isnan(rows)).sum(axis=0)
    return np.where(counts > 0, np.nansum(rows, axis=0) / counts.clip(1), otherwise)


def _change(feature: int, rows: Floats, labels: Ints, reference: Reference) -> Change:
    before, spread = reference.centroids[labels[0], feature], reference.spreads[labels[0], feature]
    values = rows[~np.isnan(rows[:, feature]), feature]
    after = values.mean() if len(values) else before
    spread_after = float(values.std(ddof=1)) if len(values) > 1 else None
    return Change(feature, float(before), float(after), float(spread), spread_after)


def _culprits(devices: Sequence[bytes | None], blame: Floats, is_chosen: Bools) -> list[bytes]:
    """The few devices that account for nearly all of it, if others were reporting too."""
    parts: Counter[bytes] = Counter()
    for at in np.flatnonzero(is_chosen).tolist():
        parts[devices[at] or b""] += blame[at]
    top = parts.most_common(MAX_NAMED)
    named = {name: part for name, part in top if name and part >= LEAST_PART * top[0][1]}
    since = devices[int(is_chosen.argmax()) :]
    is_minority = 3 * sum(name in named for name in since) <= 2 * len(since)
    is_most = sum(named.values()) >= 0.8 * blame.sum() and is_chosen.sum() >= 3 * len(named)
    return list(named) if is_minority and is_most else []
