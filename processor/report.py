"""What the service tells its observers, about ten times a second."""

from collections import Counter
from dataclasses import dataclass, field

from processor.model.ids import Event
from processor.model.model import Snapshot
from processor.pipeline import Result


@dataclass
class Tally:
    """A stretch of work."""

    outcomes: Counter[str] = field(default_factory=Counter)
    cost: float = 0.0
    events: list[Event] = field(default_factory=list)

    def add(self, result: Result) -> None:
        self.outcomes["labelled"] += len(result.outputs) - len(result.rejections)
        self.outcomes.update(rejection.outcome for rejection in result.rejections.values())
        self.cost += result.cost


@dataclass(frozen=True)
class Commit:
    tally: Tally
    duration_s: float


@dataclass(frozen=True)
class Report:
    """Holds committed work only."""

    ready: bool = False
    model: Snapshot | None = None
    lag: dict[int, int] = field(default_factory=dict)  # by owned partition
    checkpoint_time_s: float | None = None  # since the epoch
    commit: Commit | None = None  # made since the last report
