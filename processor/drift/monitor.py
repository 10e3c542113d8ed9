"""The baseline, each partition's lookout and the episodes, put together."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from processor.drift import reference
from processor.drift.draft import MIN_OWN_RECORDS, Draft, Round, records_before_look
from processor.drift.episodes import DriftEvent, Episodes
from processor.drift.lookout import Lookout, Passing
from processor.drift.recent import Recent
from processor.drift.reference import Reference
from processor.drift.watch import Watch
from processor.model.model import Model
from processor.model.recipe import parse_span

REFIT_GROWTH = 1.5
# As a share of the baseline's period: ten minutes of a week.
CALM_BEFORE_END = 0.001


@dataclass(frozen=True)
class Pin:
    """What an operator last asked for."""

    number: int = 0  # each new one starts a new baseline
    cuts_short: int = 0  # the lineage whose baseline it ends early, if any


class Monitor:
    """Each replica watches its own partitions. Only the leader fits references and has episodes."""

    def __init__(self, model: Model, baseline: str, partitions: int = 1) -> None:
        self.model, self.partitions, self._span = model, partitions, parse_span(baseline)
        self.pin, self.episodes = Pin(), Episodes()
        self.reference: Reference | None = None
        self.lookouts: dict[int, Lookout] = {}

    @property
    def round(self) -> Round:
        return Round(self.model.current.lineage, self.pin.number)

    @property
    def current(self) -> dict[int, Lookout]:
        """Those of partitions that have had records in this round."""
        round_ = self.round
        return {p: each for p, each in self.lookouts.items() if each.draft.round == round_}

    @property
    def current_reference(self) -> Reference | None:
        return self.reference if self.reference and self.reference.round == self.round else None

    @property
    def is_cut_short(self) -> bool:
        return self.pin.cuts_short == self.model.current.lineage

    @property
    def is_on(self) -> bool:
        return bool(self._span.seconds or self._span.records)

    def observe(self, partition: int, passing: Passing) -> None:
        lookout, start, size = self._lookout(partition), 0, len(passing.rows)
        draft, hold_s = lookout.draft, CALM_BEFORE_END * self._span.seconds
        while start < size:
            room = size if draft.is_complete else records_before_look(lookout.watch.seen)
            stop, found = min(size, start + room), self.current_reference
            is_armed = bool(found and partition in found.complete)
            lookout.take(passing[start:stop], found, is_armed, hold_s)
            if not draft.is_complete and stop - start == room:
                time_s = passing.time_s(passing.first + stop - 1)
                draft.look(self._span, time_s, self._seen(), self.partitions)
                self._after_look(lookout)
            start = stop

    def tend(self, owned: Collection[int], can_wait: bool = True) -> list[DriftEvent]:
        """Call it after each batch, and now and then when idle."""
        if not self.model.generation:
            return []
        current = self.current
        for lookout in (current[p] for p in owned if p in current and self.is_cut_short):
            if not lookout.draft.is_complete:
                self._after_look(lookout)
        if not self.model.leads:
            return []
        self._refit_if_due()
        watches = {partition: lookout.watch for partition, lookout in current.items() if self.is_on}
        return self.episodes.update(watches, self.model, can_wait)

    def _lookout(self, partition: int) -> Lookout:
        old, width = self.lookouts.get(partition), len(self.model.current.scale)
        if not old or old.draft.round != self.round:
            serial = old.watch.next_serial if old else 1
            watch = Watch(self.round, np.full(width, np.nan), next_serial=serial)
            draft, recent = Draft.empty(self.round, width), Recent(width, self.partitions)
            self.lookouts[partition] = Lookout(
                draft, watch, recent, self.partitions, news={"draft"}
            )
        return self.lookouts[partition]

    def _seen(self) -> int:
        return sum(lookout.watch.seen for lookout in self.current.values())

    def _after_look(self, lookout: Lookout) -> None:
        draft = lookout.draft
        if self.is_cut_short and draft.seen >= MIN_OWN_RECORDS:
            draft.progress = 1.0
        if draft.is_complete:
            lookout.news.add("draft")
        if self.model.leads:
            self._refit_if_due()

    def _refit_if_due(self) -> None:
        lookouts, old = self.current, self.current_reference
        drafts = {p: each.draft for p, each in lookouts.items() if len(each.draft.rows)}
        complete = old.complete if old else []
        waiting = [p for p, draft in drafts.items() if draft.is_complete and p not in complete]
        # Many partitions finish at about the same time, and one fit can serve several.
        is_awaited = bool(waiting) and (
            4 * len(waiting) >= len(complete)
            or len(waiting) + len(complete) == len(drafts)
            or any(lookouts[p].watch.seen - drafts[p].seen >= MIN_OWN_RECORDS for p in waiting)
        )
        seen = sum(draft.seen for draft in drafts.values())
        if is_awaited or seen >= (REFIT_GROWTH * old.seen if old else MIN_OWN_RECORDS):
            number = self.reference.number + 1 if self.reference else 1
            self.reference = reference.fit(drafts, self.model, number)
