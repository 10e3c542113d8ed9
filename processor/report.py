"""What the service tells its observers, about ten times a second."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from processor.drift.episodes import DriftEvent
from processor.drift.view import DriftView
from processor.formats.newcomers import NewFields
from processor.formats.records import Batch, Reason, Rejected, Rejection
from processor.model.ids import Event
from processor.model.model import Snapshot
from processor.pipeline import Result


class Instance(NamedTuple):
    """A record that was turned away."""

    partition: int
    offset: int
    rejection: Rejection

    @classmethod
    def of(cls, batch: Batch, rejected: Rejected) -> "Instance":
        return cls(batch.partition, batch.offsets[rejected.position], rejected.rejection)


@dataclass
class Tally:
    """A stretch of work."""

    messages: int = 0
    labelled: int = 0
    rejected: Counter[Reason] = field(default_factory=Counter)
    instances: dict[Reason, Instance] = field(default_factory=dict)  # the first of each
    cost: float = 0.0
    lost: int = 0  # input that was deleted before it was read
    events: list[Event | NewFields | DriftEvent] = field(default_factory=list)

    def add(self, result: Result) -> None:
        self.messages += result.messages
        self.labelled += len(result.outputs)
        self.cost += result.cost
        self.events += result.events
        for each in result.rejected:
            self.rejected[each.rejection.reason] += 1
            if each.rejection.reason not in self.instances:
                self.instances[each.rejection.reason] = Instance.of(result.batch, each)


@dataclass(frozen=True)
class Commit:
    tally: Tally
    duration_s: float = 0.0


@dataclass(frozen=True)
class Report:
    """Holds committed work only."""

    ready: bool = False
    model: Snapshot | None = None
    drift: DriftView | None = None
    lag: dict[int, int] = field(default_factory=dict)  # by owned partition
    checkpoint_time_s: float | None = None  # since the epoch
    commit: Commit | None = None  # made since the last report
    paused_by: str | None = None
