"""The drift monitor as named values of the checkpoint.

A partition's watch is small, and goes into each of its commits. Its draft and its devices are
large, and go in when they have changed much or at least twice a minute: a crash can cost the
baseline some rows, but never repeats or loses an episode.
"""

import math
import time
from collections.abc import Collection, Mapping
from typing import Any

from processor.drift.devices import Occupied
from processor.drift.draft import Draft
from processor.drift.episodes import Episodes
from processor.drift.lookout import Lookout
from processor.drift.monitor import Monitor, Pin
from processor.drift.recent import Recent
from processor.drift.reference import Reference
from processor.drift.watch import Watch
from processor.state import checkpoint

PIN, REFERENCE, EPISODES = "pin", "reference/0", "episodes/0"
LONGEST_WAIT_S = 30.0
DRAFT_GROWTH = 1.25


class DriftLog:
    def __init__(self, monitor: Monitor, source: str | None) -> None:
        self._monitor, self._source = monitor, source
        self._drafts: dict[int, Draft] = {}
        self._watches: dict[int, Watch] = {}
        self._written: dict[int, tuple[float, int]] = {}  # when, and at how many records
        self._stored_reference: Reference | None = None
        self._stored_events = 0

    def adopt(self, values: Mapping[str, bytes], owned: Collection[int] = ()) -> None:
        """Take in stored values. Only the owner of a partition needs its devices."""
        monitor, touched = self._monitor, set()
        for name, value in values.items():
            kind, _, number = name.partition("/")
            if name == PIN:
                monitor.pin = checkpoint.decode_one(value, Pin, None)
            elif name == REFERENCE:
                monitor.reference = self._stored_reference = self._decode(value, Reference)
            elif name == EPISODES:
                monitor.episodes = self._decode(value, Episodes)
                self._stored_events = self._events
            elif kind in ("draft", "watch"):
                parts, part_type = (
                    (self._drafts, Draft) if kind == "draft" else (self._watches, Watch)
                )
                parts[int(number)] = self._decode(value, part_type)
                touched.add(int(number))
        for partition in touched & self._drafts.keys() & self._watches.keys():
            draft, watch = self._drafts[partition], self._watches[partition]
            if draft.round == watch.round:  # else the other is about to come
                recent = Recent(len(watch.last_row), monitor.partitions)
                lookout = monitor.lookouts[partition] = Lookout(
                    draft, watch, recent, monitor.partitions
                )
                if partition in owned and (value := values.get(f"devices/{partition}", b"")):
                    devices = self._decode(value, Occupied)
                    lookout.devices = devices.table() if devices.round == watch.round else None

    def urgent_partitions(self) -> set[int]:
        """Those that have something to write even if they have had no records."""
        monitor = self._monitor
        urgent = {partition for partition, lookout in monitor.lookouts.items() if lookout.news}
        return urgent | {0} if monitor.reference is not self._stored_reference else urgent

    def news(self, partition: int) -> dict[str, object]:
        """What to write, by name, in a commit of this partition."""
        monitor, parts = self._monitor, dict[str, object]()
        if partition == 0 and monitor.reference is not self._stored_reference:
            parts[REFERENCE] = self._stored_reference = monitor.reference
        if partition == 0 and self._events != self._stored_events:
            parts[EPISODES], self._stored_events = monitor.episodes, self._events
        if not (lookout := monitor.lookouts.get(partition)):
            return parts
        draft, watch, now = lookout.draft, lookout.watch, time.monotonic()
        written_at, seen = self._written.setdefault(partition, (-math.inf, 0))
        is_learning = not draft.is_complete
        if now - written_at > LONGEST_WAIT_S or (is_learning and watch.seen >= DRAFT_GROWTH * seen):
            self._written[partition] = now, watch.seen
            lookout.news |= {"draft", "devices"} if is_learning else {"devices"}
        if "draft" in lookout.news:
            parts[f"draft/{partition}"] = draft
        if "devices" in lookout.news and lookout.devices:
            parts[f"devices/{partition}"] = lookout.devices.occupied()
        lookout.news.clear()
        return parts | {f"watch/{partition}": watch}

    @property
    def _events(self) -> int:
        """All else about the episodes follows from the watches again."""
        return self._monitor.episodes.started + self._monitor.episodes.ended

    def _decode(self, value: bytes, kind: Any) -> Any:
        return checkpoint.decode_one(value, kind, self._source)
