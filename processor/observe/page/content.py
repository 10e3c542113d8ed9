"""All that the page shows, as JSON."""

from collections.abc import Sequence
from typing import Any

import msgspec

from processor.observe.page import plane
from processor.observe.page.clusters import clusters
from processor.observe.page.history import Past
from processor.observe.page.scatter import Dots, scatter
from processor.observe.page.timeline import episodes, timeline


class Content:
    """Keeps the map's plane from one call to the next. For one thread at a time."""

    def __init__(self, source: str, is_live: bool) -> None:
        self._source, self._is_live = source, is_live
        self._plane: plane.Plane | None = None

    def json(self, past: Past, troubles: Sequence[str] = ()) -> bytes:
        report = past.report
        content: dict[str, Any] = {
            "source": self._source,
            "isLive": self._is_live,
            "isReady": report.ready,
            "troubles": troubles,
            "lag": sum(report.lag.values()),
            "model": self._model(past),
        }
        return msgspec.json.encode(content)

    def _model(self, past: Past) -> dict[str, Any] | None:
        model, drift = past.report.model, past.report.drift
        if not model or not len(model.ids):
            return None
        dots = Dots.of(drift.recent if drift else [], model)
        self._plane = plane.choose(self._plane, model.generation, model.centroids, dots.rows)
        layout = model.generation.layout
        return {
            "records": past.now.records,
            "shareNames": layout.names[len(layout.numbers) :],
            "map": scatter(self._plane, model, dots, past.footprints),
            "clusters": clusters(model, dots, drift.signals if drift else None),
            "timeline": timeline(past),
            "episodes": episodes(past, self._is_live),
            "drift": drift and {"progress": drift.progress, "started": drift.started},
        }
