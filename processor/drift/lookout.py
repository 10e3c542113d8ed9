"""Runs one partition's records past its draft, its levels and its devices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from processor.arrays import Bools, Floats, Ints
from processor.drift import devices
from processor.drift.channels import Signal, calibrate, name_of
from processor.drift.devices import Devices
from processor.drift.draft import Draft
from processor.drift.explain import explain, is_knock_on
from processor.drift.reach import Reach, further_shifts
from processor.drift.recent import MAX_ROWS, Recent
from processor.drift.reference import Reference
from processor.drift.watch import MAX_OPEN, Finding, Watch

# A finding ends on a multiple of this, so that batching changes nothing.
REST = 500
MAX_DEVICES_IN_FINDING = 100


@dataclass(frozen=True)
class Passing:
    """Consecutive records of a partition."""

    rows: Floats
    devices: Sequence[bytes | None]  # one for each row
    first: int  # the model's count of records before the first
    time_s: Callable[[int], float]  # of the record with this count before it, or NaN

    def __getitem__(self, span: slice) -> "Passing":
        if span.stop - span.start == len(self.rows):
            return self
        return Passing(self.rows[span], self.devices[span], self.first + span.start, self.time_s)


@dataclass
class Lookout:
    draft: Draft
    watch: Watch
    recent: Recent
    partitions: int
    devices: Devices | None = None
    news: set[str] = field(default_factory=set)  # which of "draft" and "devices" cannot wait

    def take(
        self, passing: Passing, reference: Reference | None, is_armed: bool, hold_s: float
    ) -> None:
        watch, repeats = self.watch, self.watch.repeats(passing.rows)
        if not self.draft.is_complete:
            self.draft.add(passing.rows, repeats, watch.seen, self.partitions)
        if reference and len(self.draft.rows):
            self._calibrate(reference, is_armed)
            self._follow(passing, repeats, reference, hold_s)
        else:
            self.recent.add(passing.rows, passing.devices)
            watch.seen += len(passing.rows)

    def _calibrate(self, reference: Reference, is_armed: bool) -> None:
        watch = self.watch
        if (watch.reference, watch.is_armed) == (reference.number, is_armed):
            return
        if is_armed and not watch.is_armed and self.devices:
            self.devices.settle()
            self.news.add("devices")
        watch.use(calibrate(self.draft, reference), reference.number, is_armed)

    def _follow(
        self, passing: Passing, repeats: Bools, reference: Reference, hold_s: float
    ) -> None:
        watch, levels = self.watch, self.watch.levels
        assert levels
        labels, costs = reference.measure(passing.rows)
        tags = devices.tags_of(passing.devices) if any(passing.devices) else None
        start, size = 0, len(costs)
        while start < size:
            stop = min(size, start + REST - watch.seen % REST) if watch.open_findings else size
            span = slice(start, stop)
            taken, due = levels.run(
                labels[span], costs[span], repeats[span], watch.seen, reference.far, watch.is_armed
            )
            stop = start + taken
            while start < stop:
                taken, verdict = stop - start, devices.NOTHING
                if tags is not None:
                    taken, verdict = self._run_devices(tags[start:stop], costs[start:stop])
                self.recent.add(
                    passing.rows[start : start + taken], passing.devices[start : start + taken]
                )
                start, watch.seen = start + taken, watch.seen + taken
                if verdict != devices.NOTHING:
                    self._turn_device(passing, start - 1, verdict, reference)
            if len(due):
                self._turn_channels(passing, stop - 1, due.tolist(), reference)
            if watch.seen % REST == 0 and watch.open_findings:
                self._rest(passing, stop - 1, reference, hold_s)

    def _rest(self, passing: Passing, at: int, reference: Reference, hold_s: float) -> None:
        watch, levels = self.watch, self.watch.levels
        assert levels
        doubled = [c for c in levels.leaps(watch.seen).tolist() if c < passing.rows.shape[1]]
        shifted = self._further_shifts(reference)
        leaps = sorted({*doubled, *shifted})
        if leaps and len(watch.open_findings) < MAX_OPEN:
            levels.is_raised[leaps] = False
            since = max(shifted.values(), default=MAX_ROWS)
            finding = self._open("cost", leaps, passing, at, reference, since=since)
            for channel in leaps:
                watch.add_channel(finding, channel)
        for finding in watch.open_findings:
            if finding.devices and self.devices:
                finding.devices = self.devices.still_raised(finding.devices, watch.seen)
        watch.end_calm_findings(passing.first + at + 1, passing.time_s(passing.first + at), hold_s)

    def _further_shifts(self, reference: Reference) -> dict[int, int]:
        """The raised features that have left their reach, and how many records ago."""
        watch, levels = self.watch, self.watch.levels
        assert levels
        raised = np.flatnonzero(levels.is_raised[: len(watch.last_row)]).tolist()
        watch.reaches = {feature: watch.reaches.get(feature) or Reach() for feature in raised}
        if not raised:
            return {}
        rows, is_settled = self.recent.last(REST).rows, levels.is_settled(watch.seen)
        ages = further_shifts(watch.reaches, rows, reference, levels.bands.widths)
        return {feature: age for feature, age in ages.items() if is_settled[feature]}

    def _run_devices(self, tags: Ints, costs: Floats) -> tuple[int, int]:
        levels, width = self.watch.levels, costs.shape[1]
        assert levels
        self.devices = self.devices or Devices.empty(self.watch.round, width, self.partitions)
        # What all devices share says nothing about any one.
        is_shared = np.full(width, not self.watch.is_armed)
        for finding in self.watch.open_findings:
            if not finding.explanation.devices:
                is_shared[[channel for channel in finding.channels if channel < width]] = True
        discounts = 1 / np.where(is_shared, np.maximum(levels.now[:width], 1), 1)
        highest = (levels.bands.usual + levels.bands.widths)[:width]
        limits = np.maximum(devices.LIMIT_OVER_STREAMS * highest, devices.LOWEST_LIMIT)
        return self.devices.run(
            tags, costs, self.watch.seen, discounts, limits, self.watch.is_armed
        )

    def _turn_device(self, passing: Passing, at: int, feature: int, reference: Reference) -> None:
        name, watch = passing.devices[at] or b"", self.watch
        self.news.add("devices")
        if feature == devices.CLEARED:  # its finding learns of that at the next rest
            return
        known = (each for each in watch.open_findings if name in each.explanation.devices)
        found = next(known, None) or watch.finding_for("device", feature)
        finding = found or self._open("device", [feature], passing, at, reference, name)
        if len(finding.devices) < MAX_DEVICES_IN_FINDING:
            finding.devices.add(name)

    def _turn_channels(
        self, passing: Passing, at: int, due: list[int], reference: Reference
    ) -> None:
        watch, levels, width = self.watch, self.watch.levels, passing.rows.shape[1]
        assert levels
        rising = [channel for channel in due if not levels.is_raised[channel]]
        levels.is_raised[due] = False
        for finding in watch.open_findings:
            finding.channels.difference_update(due)
        for signal, group in groupby(rising, lambda channel: name_of(channel, width)[0]):
            channels = list(group)
            for channel in channels:
                found = watch.finding_for(signal, channel) or self._cause_of(channel, reference)
                features = channels if signal == "cost" else []
                finding = found or self._open(signal, features, passing, at, reference)
                watch.add_channel(finding, channel)

    def _cause_of(self, channel: int, reference: Reference) -> Finding | None:
        """Records that a drift has thrown far get another cluster, and then cost more elsewhere."""
        rows = self.recent.last().rows
        for finding in self.watch.open_findings if channel < rows.shape[1] else ():
            moved = [each for each in finding.channels if each < rows.shape[1]]
            if is_knock_on(channel, moved, rows, reference):
                return finding
        return None

    def _open(
        self,
        signal: Signal,
        features: list[int],
        passing: Passing,
        at: int,
        reference: Reference,
        device: bytes | None = None,
        since: int = MAX_ROWS,  # the most records ago that it can have begun
    ) -> Finding:
        assert self.watch.levels
        recent = self.recent.last(since)
        why = explain(signal, features, self.watch.levels, recent, reference, device)
        return self.watch.open(why, passing.first + at + 1, passing.time_s(passing.first + at))
