"""Cost, the drift signal and the episodes, along the history's axis."""

import math
from bisect import bisect_left
from itertools import pairwise
from typing import Any

from processor.drift.episodes import DriftEvent
from processor.observe.page.history import Moment, Past

MAX_COSTS = 140


def timeline(past: Past) -> dict[str, Any]:
    marks = list(past.moments.marks)
    if marks and past.now.records != marks[-1][1].records:
        marks.append((past.at, past.now))
    learning = [
        (start, stop) for (start, before), (stop, _) in pairwise(marks) if before.is_learning
    ]
    return {
        "range": (marks[0][0] if marks else past.at, past.at),
        "costs": _costs(marks),
        "ratios": [(at, moment.cost_ratio) for at, moment in marks],
        "learning": _joined(learning),
    }


def episodes(past: Past, is_live: bool) -> list[dict[str, Any]]:
    """The open ones first, then the latest."""
    marks = [*past.moments.marks, (past.at, past.now)]

    def edge(event: DriftEvent) -> dict[str, Any]:
        # An event's own time is its record's, which is not when it was read.
        first = min(bisect_left(marks, event.records, key=lambda m: m[1].records), len(marks) - 1)
        return {
            "at": marks[first][0] if is_live else event.records,
            "records": event.records,
            "time": event.time,
        }

    known = past.report.drift.episodes if past.report.drift else []
    return [
        {
            "number": each.start.episode,
            "signal": each.start.signal,
            "start": edge(each.start),
            "end": edge(each.end) if each.end else None,
            "clusters": each.start.clusters,
            "devices": each.devices,
            "changes": each.start.changes,
        }
        for each in sorted(known, key=lambda each: (bool(each.end), -each.start.episode))
    ]


def _costs(marks: list[tuple[float, Moment]]) -> list[tuple[float, float]]:
    """Means over even stretches. Their length only doubles, so the curve keeps its shape."""
    edges = marks[:1]
    span = marks[-1][0] - marks[0][0] if marks else 0
    length = 2 ** math.ceil(math.log2(max(span / MAX_COSTS, 1e-3)))
    for at, moment in marks:
        if at // length > edges[-1][0] // length and moment.labelled > edges[-1][1].labelled:
            edges.append((at, moment))
    return [
        (at, (after.cost - before.cost) / (after.labelled - before.labelled))
        for (_, before), (at, after) in pairwise(edges)
    ]


def _joined(stretches: list[tuple[float, float]]) -> list[tuple[float, float]]:
    whole: list[tuple[float, float]] = []
    for start, stop in stretches:
        whole.append((whole.pop()[0] if whole and whole[-1][1] == start else start, stop))
    return whole
