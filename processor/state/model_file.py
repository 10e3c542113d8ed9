"""The model as JSON, for people and other programs."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from processor.errors import UserError
from processor.features.layout import MAX_MAGNITUDE, Layout, flat_layout
from processor.formats.packed import PACKED
from processor.model.model import Snapshot
from processor.model.recipe import parse_distance
from processor.model.resume import Known

FORMAT = 1
MAX_ID = 1_000_000
MAX_NAME_BYTES = 64

Amount = Annotated[float, msgspec.Meta(ge=0)]
Value = Annotated[float, msgspec.Meta(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]


class _Header(msgspec.Struct):
    format: int


class Cluster(msgspec.Struct, kw_only=True, omit_defaults=True):
    id: Annotated[int, msgspec.Meta(ge=0, lt=MAX_ID)]
    name: str = ""
    centroid: list[Value] = []
    count: Annotated[int, msgspec.Meta(ge=0)]
    cost: Amount | None = None
    spread: Amount = 0.0


class ModelFile(_Header, kw_only=True):
    generation: int = 1
    records: int = 0
    features: tuple[str, ...]
    distance: str = "euclidean"
    scaling: Literal["auto", "none"] = "none"
    scale: list[Amount] | None = None
    clusters: list[Cluster]
    retired: list[Cluster] = []
    layout: Layout | None = None  # without it, the features are top-level numbers

    def known(self) -> Known:
        return Known(
            layout=_for_any_format(self.layout) if self.layout else flat_layout(self.features),
            scale=np.array(self.scale or [1.0] * len(self.features)),
            ids=np.array([cluster.id for cluster in self.clusters]),
            centroids=np.array([cluster.centroid for cluster in self.clusters]),
            counts=np.array([cluster.count for cluster in self.clusters], float),
            spreads=np.array([c.spread or (c.cost or 0) / max(c.count, 1) for c in self.clusters]),
            next_id=1 + max(cluster.id for cluster in self.clusters + self.retired),
            names={c.id: c.name for c in self.clusters + self.retired if c.name},
        )


def checked_name(name: str) -> str:
    if not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES:
        raise ValueError(f"a name is up to {MAX_NAME_BYTES} bytes of printable text")
    return name


def _for_any_format(layout: Layout) -> Layout:
    """A model from a file of JSON also labels a topic of Avro. Only packed floats need naming."""
    return layout if layout.format in PACKED else msgspec.structs.replace(layout, format=None)


def dumps(model: Snapshot) -> str:
    generation, recipe = model.generation, model.generation.recipe
    counts, costs = model.counts.tolist(), model.costs.tolist()
    centroids = dict(zip(model.ids.tolist(), model.centroids.tolist(), strict=True))
    spreads = dict(zip(generation.ids.tolist(), generation.review.spreads.tolist(), strict=True))
    clusters = [
        Cluster(
            id=id_,
            name=generation.names.get(id_, ""),
            centroid=centroids.get(id_, []),
            count=counts[id_],
            cost=costs[id_],
            spread=spreads.get(id_, 0.0),
        )
        for id_ in range(generation.next_id)
    ]
    document = ModelFile(
        format=FORMAT,
        generation=generation.number,
        records=sum(counts),
        features=generation.layout.names,
        distance=recipe.distance,
        scaling="none" if recipe.is_textbook else recipe.scale,
        scale=generation.scale.tolist(),
        clusters=[cluster for cluster in clusters if cluster.centroid],
        retired=[cluster for cluster in clusters if cluster.count and not cluster.centroid],
        layout=generation.layout,
    )
    return msgspec.json.format(msgspec.json.encode(document)).decode() + "\n"


def load(path: Path) -> ModelFile:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Header).format) > FORMAT:
            raise ValueError(f"it has format {version}, and this streammeans reads up to {FORMAT}")
        document = msgspec.json.decode(text, type=ModelFile)
        parse_distance(document.distance)
        width, clusters = len(document.features), document.clusters
        if not clusters or len({cluster.id for cluster in clusters}) < len(clusters):
            raise ValueError("it needs clusters, each with an id of its own")
        for cluster in clusters + document.retired:
            checked_name(cluster.name)
        if not width or len(set(document.features)) < width:
            raise ValueError("it needs features, each with a name of its own")
        layout = document.layout
        if layout and (
            layout.names != document.features or len(set(layout.paths)) < len(layout.paths)
        ):
            raise ValueError(
                "its layout does not give its features; without one, they are top-level"
            )
        vectors = [document.scale or document.features, *(each.centroid for each in clusters)]
        if any(len(vector) != width for vector in vectors):
            raise ValueError(f"each centroid, and the scale, needs {width} values")
    except ValueError as error:
        raise UserError(f"{path} is not a model file: {error}.") from error
    return document
