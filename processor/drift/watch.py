"""One partition against its part of the baseline. Channels that rise together make one finding."""

from dataclasses import dataclass, field

import numpy as np

from processor.arrays import Bools, Floats
from processor.drift.channels import Bands, Signal, name_of, spans
from processor.drift.draft import Round
from processor.drift.explain import Explanation
from processor.drift.levels import LAST_CALM, Levels
from processor.drift.reach import Reach

# A channel that grew restless within this many records of a finding's start is part of it.
TOGETHER = 1000
MAX_OPEN, ENDED_KEPT = 16, 16


@dataclass
class Finding:
    serial: int
    seen: int  # the partition's records at its start
    records: int  # the model's
    time_s: float
    explanation: Explanation
    marks: set[str]  # what it is about; findings of other partitions with any of these are the same
    channels: set[int] = field(default_factory=set)  # those still raised
    devices: set[bytes] = field(default_factory=set)  # those still raised
    calm_since_s: float | None = None
    end: tuple[int, float] | None = None  # the model's records, and the time


@dataclass
class Watch:
    round: Round
    last_row: Floats
    seen: int = 0
    reference: int = 0  # the number of the one that `levels` are for
    is_armed: bool = False
    levels: Levels | None = None
    next_serial: int = 1
    # The last few that have ended stay, as the leader may not have seen them yet.
    findings: list[Finding] = field(default_factory=list)
    reaches: dict[int, Reach] = field(default_factory=dict)  # of the features whose cost is raised

    @property
    def open_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.end]

    def repeats(self, rows: Floats) -> Bools:
        """(n, d) whether each value is that of the record before. Call it once for each row."""
        repeats = np.empty(rows.shape, bool)
        repeats[0], repeats[1:] = rows[0] == self.last_row, rows[1:] == rows[:-1]
        self.last_row = rows[-1].copy()
        return repeats

    def use(self, bands: Bands, reference: int, is_armed: bool) -> None:
        """Costs and rates mean the same under any reference. Its clusters are others."""
        old, self.levels = self.levels, Levels.start(bands, self.seen)
        if old and self.is_armed:
            kept = slice(spans(len(self.last_row))["shares"].start)
            self.levels.take_over(old, kept)
            for finding in self.findings:
                finding.channels = {channel for channel in finding.channels if channel < kept.stop}
        self.reference, self.is_armed = reference, is_armed

    def finding_for(self, signal: Signal, channel: int) -> Finding | None:
        """The open finding that a raised channel is part of. For a device, that of its feature."""
        findings = self.open_findings
        joined = (each for each in reversed(findings) if self._belongs(signal, channel, each))
        return next(joined, findings[-1] if len(findings) >= MAX_OPEN else None)

    def _belongs(self, signal: Signal, channel: int, finding: Finding) -> bool:
        assert self.levels
        if signal == "device":
            return channel in finding.channels and self.seen <= finding.seen + TOGETHER
        why = finding.explanation
        return (
            self.levels.marks[LAST_CALM, channel] <= finding.seen + TOGETHER
            # It is back before the finding has ended.
            or (not finding.channels and self._mark(channel) in finding.marks)
            # A small new cluster keeps its features' costs just about their limits.
            or (why.signal == "outliers" and channel in why.features)
            # Records that have moved fall into other clusters sooner or later.
            or (signal == "shares" and any(each < len(self.last_row) for each in finding.channels))
        )

    def _mark(self, channel: int) -> str:
        signal, index = name_of(channel, len(self.last_row))
        return f"{signal} {0 if signal == 'shares' else index}"

    def open(self, explanation: Explanation, records: int, time_s: float) -> Finding:
        signal, changes = explanation.signal, explanation.changes
        marks = {f"device {name.hex()}" for name in explanation.devices}
        if signal != "device":
            kind = "cost" if signal == "outliers" else signal
            marks |= {f"{kind} {0 if signal == 'shares' else each.index}" for each in changes}
        finding = Finding(self.next_serial, self.seen, records, time_s, explanation, marks)
        ended = [each for each in self.findings if each.end][-ENDED_KEPT:]
        self.findings = sorted([*ended, *self.open_findings, finding], key=lambda f: f.serial)
        self.next_serial += 1
        return finding

    def add_channel(self, finding: Finding, channel: int) -> None:
        assert self.levels
        self.levels.raise_(channel, self.seen)
        finding.channels.add(channel)
        finding.marks.add(self._mark(channel))

    def end_calm_findings(self, records: int, time_s: float, hold_s: float) -> None:
        """At a high rate a thousand records are no time at all, so calm must also last `hold_s`."""
        for finding in self.open_findings:
            if finding.channels or finding.devices:
                finding.calm_since_s = None
                continue
            if finding.calm_since_s is None:
                finding.calm_since_s = time_s
            if not time_s - finding.calm_since_s < hold_s:  # or there is no time
                finding.end = records, time_s
