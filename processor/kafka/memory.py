"""All that a replica knows. It is restored as one, and dropped as one."""

from collections.abc import Collection, Mapping

from processor.drift.monitor import Monitor
from processor.drift.view import DriftView
from processor.formats.decoder import Decoder
from processor.kafka.topics import Topics
from processor.model.model import Model, Snapshot
from processor.pipeline import Pipeline
from processor.settings import ServiceSettings
from processor.state import checkpoint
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
        self.model = Model(settings.recipe, leads=0 in owned)
        self.monitor = Monitor(self.model, settings.baseline, topics.input.partitions)
        self.pipeline = Pipeline(self.monitor, decoder, settings.device_field)
        self.drift_log = DriftLog(self.monitor, topics.source)

    def adopt(self, values: Mapping[str, bytes]) -> None:
        """Take in values of the checkpoint."""
        generation, shards, pieces = checkpoint.decode(values, self._source)
        if generation or shards or pieces:
            known = [each for each in (self.model.generation, generation) if each]
            self.model.adopt(
                max(known, key=lambda each: each.version, default=None), shards, pieces
            )
        self.drift_log.adopt(values, self.owned)

    def views(self) -> tuple[Snapshot | None, DriftView | None]:
        """For other threads."""
        return self.model.snapshot(), DriftView.of(self.monitor)
