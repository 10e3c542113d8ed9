"""Start from clusters that were found elsewhere."""

from dataclasses import dataclass, replace

import numpy as np

from processor.arrays import Bools, Floats, Ints
from processor.features.layout import Layout
from processor.model import schedule
from processor.model.distance import project
from processor.model.generation import Generation
from processor.model.points import Points
from processor.model.recipe import Recipe
from processor.model.solution import Solution
from processor.model.space import Space

STAND_IN_ROWS = 4096
MIN_STAND_INS_PER_CLUSTER = 16
GAP_IN_RADII = 8  # from a cluster to its neighbour, where a file gives no spreads


@dataclass(frozen=True)
class Known:
    """What a model file says."""

    layout: Layout
    scale: Floats  # (d,)
    ids: Ints  # (k,)
    centroids: Floats  # (k, d)
    counts: Floats  # (k,)
    spreads: Floats  # (k,) mean costs
    next_id: int
    names: dict[int, str]

    @classmethod
    def of(cls, it: Generation) -> "Known":
        spreads = it.review.spreads
        return cls(it.layout, it.scale, it.ids, it.centroids, it.weights, spreads, it.next_id, {})

    def read_as(self, stream: Layout) -> "Known":
        """For a stream whose messages are known to have this layout."""
        if set(self.layout.names) != set(stream.names):
            return replace(self, layout=stream.with_features_of(self.layout))
        scale, centroids = (self.layout.columns_as(stream, a) for a in (self.scale, self.centroids))
        return replace(self, layout=stream, scale=scale, centroids=centroids)


def resume(known: Known, recipe: Recipe) -> tuple[Generation, Floats]:
    """The first generation, and rows to stand in the sample for the records behind it.

    Without them, the first review would drop each cluster that the stream had not yet shown.
    """
    centroids = project(known.centroids, recipe.order)
    space = Space.near(centroids, known.scale, recipe.order)
    counts = np.maximum(known.counts, 1)
    sizes = np.maximum(counts / counts.sum() * STAND_IN_ROWS, MIN_STAND_INS_PER_CLUSTER).astype(int)
    random = np.random.default_rng(recipe.seed)
    spreads = known.spreads if known.spreads.any() else _guessed_spreads(centroids, space)
    clouds = [
        _cloud(centre, known.scale > 0, size, spread, recipe.order, random)
        for centre, size, spread in zip(space.inward(centroids), sizes, spreads, strict=True)
    ]
    stand_ins = Solution.of(Points(np.vstack(clouds), recipe.order), space.inward(centroids))
    review = schedule.plan(stand_ins, number=1, records=0, interval=STAND_IN_ROWS)
    if not known.spreads.any():  # then nothing can be called unusual
        review = replace(review, fences=np.full(len(sizes), np.inf))
    generation = Generation.first(recipe, known.layout, known.scale, centroids, sizes * 1.0, review)
    generation = replace(
        generation,
        ids=known.ids,
        next_id=known.next_id,
        names=known.names,
        has_settled_features=True,
        cause="model file",
    )
    return generation, space.outward(stand_ins.points.rows)


def _guessed_spreads(centroids: Floats, space: Space) -> Floats:
    gaps = Solution.of(space.points(centroids), space.inward(centroids)).neighbours()[1]
    return np.where(np.isfinite(gaps), gaps / GAP_IN_RADII**2, 1.0)


def _cloud(
    centre: Floats,
    varies: Bools,
    size: int,
    spread: float,
    order: float,
    random: np.random.Generator,
) -> Floats:
    """Rows around a centre, whose mean cost is about `spread`."""
    noise = random.normal(scale=1e-3, size=(size, len(centre))) * varies
    noise -= noise.mean(axis=0)
    cost = Points(project(centre + noise, order), order).costs_from(centre[None]).mean()
    return project(centre + noise * np.sqrt(spread / cost if cost else 0), order)
