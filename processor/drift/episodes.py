"""The partitions' findings, combined by the leader: one start and one end for each drift."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from processor.drift.channels import Signal
from processor.drift.explain import MAX_NAME_BYTES, contradict
from processor.drift.watch import Finding, Watch
from processor.model.model import Model

ENDED_KEPT = 50
MAX_DEVICES_NAMED = 20
RECORDS_FOR_BIRTH, MAX_WAIT_RECORDS = 40, 500


@dataclass(frozen=True, kw_only=True)
class DriftEvent:
    event: Literal["drift_started", "drift_ended"]
    episode: int
    records: int
    time: float | None  # of the record that showed it, in seconds since the epoch
    signal: Signal
    clusters: list[int]
    features: list[str]
    devices: list[str]
    changes: list[dict[str, str | int | float | None]]

    def __str__(self) -> str:
        named = {"features": self.features, "clusters": self.clusters, "devices": self.devices}
        parts = [f"{kind} {names}" for kind, names in named.items() if names]
        name, before, after, *_ = self.changes[0].values()
        verb = self.event.removeprefix("drift_")
        return (
            f"After {self.records} records, drift {self.episode} {verb}: {self.signal} in "
            f"{', '.join(parts)}. {name!r} went from {before:.5g} to {after:.5g}"
        )


@dataclass
class Episode:
    start: DriftEvent
    findings: set[tuple[int, int]]  # partitions and serials
    devices: list[str]  # all that have been part of it
    end: DriftEvent | None = None


@dataclass
class Episodes:
    started: int = 0  # ever
    ended: int = 0
    serials: dict[int, int] = field(default_factory=dict)  # the last one seen, by partition
    latest: list[Episode] = field(default_factory=list)  # the open ones, and some that have ended

    @property
    def open(self) -> list[Episode]:
        return [episode for episode in self.latest if not episode.end]

    def update(
        self, watches: Mapping[int, Watch], model: Model, can_wait: bool
    ) -> list[DriftEvent]:
        """`watches` are all partitions'. Those of an earlier round have no open findings."""
        findings = {
            (p, each.serial): each for p, watch in watches.items() for each in watch.findings
        }
        events = []
        for place, finding in sorted(findings.items(), key=lambda item: (item[1].records, item[0])):
            if place[1] > self.serials.get(place[0], 0):
                if can_wait and _awaits_birth(finding, model):
                    break
                self.serials[place[0]] = place[1]
                events += self._end_calm(findings, model, before=finding.records)
                events += self._take(place, finding, findings, model)
        events += self._end_calm(findings, model, before=math.inf)
        ended = [episode for episode in self.latest if episode.end][-ENDED_KEPT:]
        self.latest = sorted([*ended, *self.open], key=lambda episode: episode.start.episode)
        return events

    def _take(
        self,
        place: tuple[int, int],
        finding: Finding,
        findings: dict[tuple[int, int], Finding],
        model: Model,
    ) -> list[DriftEvent]:
        for episode in self.open:
            others = [findings[at] for at in episode.findings if at in findings]
            # Within a partition, findings have been told apart already.
            is_own = any(
                at[0] == place[0] and at in findings and not findings[at].end
                for at in episode.findings
            )
            if not is_own and any(_is_same(finding, other) for other in others):
                episode.findings = {at for at in episode.findings if at in findings} | {place}
                return []
        self.started += 1
        start = _start(self.started, finding, model)
        self.latest.append(Episode(start, {place}, start.devices))
        return [start]

    def _end_calm(
        self, findings: dict[tuple[int, int], Finding], model: Model, before: float
    ) -> list[DriftEvent]:
        events = []
        for episode in self.open:
            own = [findings[at] for at in episode.findings if at in findings]
            raised = sorted(_text(name) for finding in own for name in finding.devices)
            episode.devices = list(dict.fromkeys(episode.devices + raised))[:MAX_DEVICES_NAMED]
            ends = [each.end or (math.inf, math.nan) for each in own] or [(model.records, math.nan)]
            records, time_s = max(ends)
            if records < before:
                episode.end = replace(
                    episode.start,
                    event="drift_ended",
                    records=int(records),
                    time=_known(time_s),
                    devices=episode.devices,
                )
                events.append(episode.end)
                self.ended += 1
        return events


def _is_same(one: Finding, other: Finding) -> bool:
    """However far apart they were found, since a backlog comes one partition at a time."""
    return bool(one.marks & other.marks) and not contradict(one.explanation, other.explanation)


def _awaits_birth(finding: Finding, model: Model) -> bool:
    """Records in a new place soon get a cluster of their own, which the episode should name."""
    explanation, review = finding.explanation, model.current.review
    pause = review.earliest - review.records
    longest = min(MAX_WAIT_RECORDS, pause + RECORDS_FOR_BIRTH / explanation.share)
    is_uncovered = bool(model.locate(explanation.places[:1])[1].any())
    return is_uncovered and model.records - finding.records < longest


def _start(number: int, finding: Finding, model: Model) -> DriftEvent:
    explanation, generation = finding.explanation, model.current
    clusters = model.locate(explanation.places)[0].tolist()
    is_shares = explanation.signal == "shares"
    names = clusters if is_shares else generation.layout.names
    changes = [
        {"cluster" if is_shares else "feature": names[change.index]}
        | {
            name: value
            for name, value in vars(change).items()
            if name != "index" and value is not None
        }
        for change in explanation.changes
    ]
    return DriftEvent(
        event="drift_started",
        episode=number,
        records=finding.records,
        time=_known(finding.time_s),
        signal=explanation.signal,
        clusters=list(dict.fromkeys(clusters)),
        features=[] if is_shares else [names[change.index] for change in explanation.changes],
        devices=list(map(_text, explanation.devices)),
        changes=changes,
    )


def _text(name: bytes) -> str:
    return name[:MAX_NAME_BYTES].decode(errors="backslashreplace")


def _known(time_s: float) -> float | None:
    return None if math.isnan(time_s) else time_s
