"""One partition against its part of the baseline. Channels that rise together make one finding."""

from dataclasses import dataclass, field

import numpy as np

from processor.arrays import Bools, Floats
from processor.drift.channels import Bands, Signal, name_of, spans
from processor.drift.draft import Round
from processor.drift.explain import Explanation
from processor.drift.levels import LAST_CALM, Levels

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
            self.levels.sums[:, kept], self.levels.marks[:, kept] = (
                old.sums[:, kept],
                old.marks[:, kept],
            )
            self.levels.is_raised[kept] = old.is_raised[kept]
            for finding in self.findings:
                finding.channels = {channel for channel in finding.channels if channel < kept.stop}
        self.reference, self.is_armed = reference, is_armed

    def finding_for(self, signal: Signal, channel: int) -> Finding | None:
        """The open finding that a raised channel is part of. For a device, that of its feature."""
        assert self.levels
        findings, width = self.open_findings, len(self.last_row)
        onset = self.seen if signal == "device" else self.levels.marks[LAST_CALM, channel]
        for finding in reversed(findings):
            is_together = onset <= finding.seen + TOGETHER
            if signal == "device":
                is_together &= channel in finding.channels
            # Records that have moved fall into other clusters sooner or later.
            if is_together or (signal == "shares" and any(c < width for c in finding.channels)):
                return finding
        return findings[-1] if len(findings) >= MAX_OPEN else None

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
        signal, index = name_of(channel, len(self.last_row))
        self.levels.is_raised[channel] = True
        finding.channels.add(channel)
        finding.marks.add(f"{signal} {0 if signal == 'shares' else index}")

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
