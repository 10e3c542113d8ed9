"""The table: what sets each cluster apart, in the input's units."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from processor.drift.view import Signals
from processor.features.scale import inverse
from processor.model.model import Snapshot
from processor.observe.page.scatter import Dots

MAX_TRAITS = 4
MAX_DEVICES, MIN_DOTS_PER_DEVICE = 3, 3


def clusters(model: Snapshot, dots: Dots, signals: Signals | None) -> list[dict[str, Any]]:
    layout, counts = model.generation.layout, model.counts[model.ids]
    overall = np.average(model.centroids, axis=0, weights=counts + 1e-9)
    gaps = (model.centroids - overall) * inverse(model.generation.scale)
    is_share = np.arange(len(overall)) >= len(layout.numbers)
    # The value of a category that a cluster has says more than those that it lacks.
    strengths = np.abs(gaps) * np.where(is_share & (gaps < 0), 0.4, 1)
    traits = np.argsort(-strengths.round(9), axis=1, kind="stable")[:, :MAX_TRAITS]
    if len(overall) <= MAX_TRAITS:  # all fit, so they may as well line up
        traits.sort(axis=1)
    shifts = signals.shifts(model.centroids).tolist() if signals else [None] * len(counts)
    devices: dict[int, Counter[str]] = defaultdict(Counter)
    for id_, device in zip(dots.ids.tolist(), dots.devices, strict=True):
        devices[id_][device] += 1
    return [
        {
            "id": id_,
            "name": model.generation.names.get(id_),
            "records": int(counts[row]),
            "share": float(counts[row] / max(counts.sum(), 1)),
            "shift": shifts[row],
            "devices": _main_devices(devices[id_]),
            "traits": [
                {
                    "name": layout.names[at],
                    "value": float(model.centroids[row, at]),
                    "overall": float(overall[at]),
                    "gap": float(gaps[row, at]),
                    "isShare": bool(is_share[at]),
                }
                for at in traits[row]
            ],
        }
        for id_, row in sorted((id_, row) for row, id_ in enumerate(model.ids.tolist()))
    ]


def _main_devices(dots: Counter[str]) -> list[str]:
    """The few that a cluster's recent records nearly all come from, if there are such."""
    top = {name: n for name, n in dots.most_common(MAX_DEVICES) if n >= MIN_DOTS_PER_DEVICE}
    return [name for name in top if name] if sum(top.values()) >= 0.9 * dots.total() else []
