"""All that a replica knows. It is restored as one, and dropped as one."""

from collections.abc import Collection, Mapping

from processor.drift.monitor import Monitor
from processor.drift.view import DriftView
from processor.formats.decoder import Decoder
from processor.kafka.topics import Topics
from processor.model.model import Model, Snapshot
from processor.model.steering import Request
from processor.pipeline import Pipeline
from processor.settings import ServiceSettings
from processor.state import checkpoint, requests
from processor.state.drift_log import DriftLog


class Memory:
    def __init__(
        self,
        settings: ServiceSettings,
        decoder: Decoder,
        topics: Topics,
        owned: Collection[int] = (),
    ) -> None:
        self.owned, self._source = owned, topics.source
        self.model = Model(settings.recipe, 0 in owned, settings.frozen)
        self.monitor = Monitor(self.model, settings.baseline, topics.input.partitions)
        self.pipeline = Pipeline(self.monitor, decoder, settings.device_field)
        self.drift_log = DriftLog(self.monitor, topics.source)
        self.origin: dict[int, int] = {}  # the offsets at which the model began, where not 0
        self._requests: dict[int, Request] = {}

    @property
    def request(self) -> Request | None:
        """The next that the leader has to carry out."""
        latest = self.model.latest
        return self._requests.get(latest.receipt.number + 1) if latest else None

    def adopt(self, values: Mapping[str, bytes]) -> None:
        """Take in values of the checkpoint."""
        generation, shards, pieces = checkpoint.decode(values, self._source)
        if generation or shards or pieces:
            known = [each for each in (self.model.latest, generation) if each]
            self.model.adopt(
                max(known, key=lambda each: each.version, default=None), shards, pieces
            )
        self.drift_log.adopt(values, self.owned)
        self._requests |= requests.numbered(values)
        if value := values.get(checkpoint.ORIGIN):
            self.origin = checkpoint.decode_one(value, dict[int, int], self._source)

    def views(self) -> tuple[Snapshot | None, DriftView | None]:
        """For other threads."""
        return self.model.snapshot(), DriftView.of(self.monitor)
