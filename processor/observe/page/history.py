"""What the page remembers of the reports. It runs in the service's loop, so it only keeps them."""

import math
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

from processor.arrays import Floats, Ints
from processor.features.layout import Layout
from processor.report import Report

MAX_MOMENTS, MAX_FOOTPRINTS = 400, 48
MAX_TRAIL_BYTES = 32 * 2**20

T = TypeVar("T")


@dataclass(frozen=True)
class Track(Generic[T]):
    """Items spread evenly along an axis. When it is full, every second one goes."""

    step: float
    span: float  # items further back than this are dropped
    marks: tuple[tuple[float, T], ...] = ()

    def is_due(self, at: float) -> bool:
        return not self.marks or at - self.marks[-1][0] >= self.step

    def with_mark(self, at: float, item: T, room: int) -> "Track[T]":
        marks = (*(mark for mark in self.marks if at - mark[0] <= self.span), (at, item))
        if len(marks) <= room:
            return replace(self, marks=marks)
        step = 2 * (at - marks[0][0]) / len(marks)
        return replace(self, marks=marks[::2][:room], step=max(step, self.step))


class Moment(NamedTuple):
    """Totals, so that dropping a moment loses none of the cost."""

    records: int = 0  # the model's, over all replicas
    labelled: int = 0  # by this process
    cost: float = 0.0
    cost_ratio: float = math.nan
    is_learning: bool = False  # the baseline


@dataclass(frozen=True)
class Past:
    """Never changed, so any thread may read it."""

    moments: Track[Moment]
    footprints: Track[tuple[Ints, Floats]]  # ids and centroids
    report: Report
    now: Moment
    at: float = 0.0
    features: tuple[int, Layout] | None = None  # with their lineage


class History:
    """The axis is the caller's: seconds for a service, records for a file."""

    def __init__(self, step: float = 1.0, span: float = math.inf) -> None:
        self._blank = self.past = Past(Track(step, span), Track(step, span), Report(), Moment())

    def add(self, report: Report, at: float) -> None:
        past, model, drift = self.past, report.model, report.drift
        now = past.now
        if report.commit:
            tally = report.commit.tally
            now = now._replace(labelled=now.labelled + tally.labelled, cost=now.cost + tally.cost)
        if not model:
            self.past = replace(past, report=report, at=at, now=now)
            return
        features = model.generation.lineage, model.generation.layout
        if features != past.features:  # and so other units
            past = self._blank
        now = now._replace(
            records=int(model.counts.sum()),
            cost_ratio=drift.signals.cost_ratio if drift and drift.signals else math.nan,
            is_learning=bool(drift and drift.progress < 1),
        )
        moments, footprints = past.moments, past.footprints
        has_news = not moments.marks or moments.marks[-1][1].records != now.records
        if has_news and moments.is_due(at):
            moments = moments.with_mark(at, now, MAX_MOMENTS)
            if footprints.is_due(at):
                room = min(MAX_FOOTPRINTS, MAX_TRAIL_BYTES // max(model.centroids.nbytes, 1))
                footprints = footprints.with_mark(at, (model.ids, model.centroids), room)
        self.past = Past(moments, footprints, report, now, at, features)
