"""Keeps other replicas from dead-lettering what the leader is about to make room for."""

import time

from processor.formats.decoder import Decoder
from processor.formats.records import Batch, Rejected
from processor.formats.screening import screen
from processor.model.model import Model
from processor.opening import Opening

# How long a replica gives the leader to find that the features are others.
PATIENCE_S = 5.0


class Patience:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._since: dict[int, float] = {}  # by lineage

    def holds(self, batch: Batch, model: Model) -> bool:
        # Only a follower's first few thousand records get past this, and are decoded twice.
        if model.leads or not model.generation or not Opening.may_be_incomplete(model):
            return False
        rejected = self._decoder.decode(batch, model.generation.layout).rejected
        if not rejected:
            return False
        if len(rejected) <= sum(type(each) is Rejected for each in screen(batch, self._decoder)):
            return False
        since = self._since.setdefault(model.generation.lineage, time.monotonic())
        return time.monotonic() - since < PATIENCE_S
