"""What the parts of one invocation share: options, a scratch folder, and a broker."""

import re
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from benchmarks.report import number
from tests.support.broker import real_broker


@dataclass
class Row:
    """One line of a table. A sample is a dict of figures, with the main one under `value`."""

    work: str
    unit: str  # more is better if it ends in /s
    ours: list
    against: str = ""
    theirs: list = field(default_factory=list)
    guarantee: str = ""
    target: float | None = None  # the least ratio; without a peer, the greatest value


class Bench(ExitStack):
    def __init__(self, only="", runs=1, scale=1.0, seed=0):
        super().__init__()
        self.only, self.runs, self.scale, self.seed = only, runs, scale, seed
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))

    @cached_property
    def brokers(self):
        return self.enter_context(real_broker())

    def wants(self, work):
        return bool(re.search(self.only, work, re.IGNORECASE))

    def size(self, full, least):
        return max(least, round(full * self.scale))

    def take_turns(self, work, contenders):
        """Each contender's samples. Turns spread the machine's moods over all of them."""
        samples = {name: [] for name in contenders}
        for run in range(1, self.runs + 1):
            for name, measure in contenders.items():
                samples[name].append(sample := measure())
                print(f"{work} | {name} | run {run}: {number(sample['value'])}", file=sys.stderr)
        return samples

    def duel(self, work, unit, ours, against, theirs, target):
        samples = self.take_turns(work, {"streammeans": ours, against: theirs})
        return Row(work, unit, samples["streammeans"], against, samples[against], target=target)

    def alone(self, work, unit, ours, target=None):
        [samples] = self.take_turns(work, {"streammeans": ours}).values()
        return Row(work, unit, samples, target=target)
