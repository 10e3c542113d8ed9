"""The baseline's own clusters. Repairs leave them alone, so slow drift cannot hide behind them."""

from dataclasses import dataclass

import numpy as np

from processor.arrays import Floats, Ints
from processor.compiled import kernel
from processor.drift.draft import MAX_ROWS, Draft, Round
from processor.features.scale import inverse
from processor.model import batch, nearest
from processor.model.model import Model
from processor.model.solution import Solution
from processor.model.space import Space

MIN_ROWS_PER_CLUSTER = 16
MAX_CLUSTERS = 256
# For a feature that never varies within a cluster, as shares of its scale and of its size.
FLAT_SPREAD, CONSTANT_SPREAD = 0.1, 1e-6
DOUBT, DOUBT_OF_FEW = 1.25, 10.0
MIN_FAR_MARGIN = 30.0
FINITE_COST = 1e12


@dataclass(frozen=True)
class Reference:
    round: Round
    number: int
    seen: int  # the records behind it
    complete: list[int]  # the partitions whose drafts were complete
    factors: Floats  # (d,) the inverse of its own scale
    order: float
    centroids: Floats  # (k, d) in the input's units
    spreads: Floats  # (k, d) standard deviations about them
    far: float  # a record whose costs add up to more is an outlier

    def measure(self, rows: Floats) -> tuple[Ints, Floats]:
        """Each row's cluster, and its cost (n, d) in each feature: 1 is usual, NaN missing."""
        return _measure(rows, self.centroids, self.spreads, self.factors, self.order)

    def scores(self, rows: Floats, labels: Ints) -> Floats:
        """(n, d) signed, in standard deviations."""
        scores: Floats = (rows - self.centroids[labels]) / self.spreads[labels]
        return scores


def fit(drafts: dict[int, Draft], model: Model, number: int) -> Reference:
    """The model's centroids are only a start: it may have read ahead, or forgotten."""
    generation, (ids, centroids) = model.current, model.clusters()
    rows = np.vstack([draft.rows for _, draft in sorted(drafts.items())])
    random = np.random.default_rng(generation.recipe.seed)
    rows = rows[np.sort(random.permutation(len(rows))[:MAX_ROWS])]
    weights = np.ones(len(rows))
    space = Space.of(rows, weights, generation.layout, generation.recipe)
    points, rows = space.tame_points(rows, weights)

    start = Solution.of(points, space.inward(centroids))
    start = start.with_only(np.flatnonzero(start.by_cluster()))
    k = max(1, min(len(ids), len(rows) // MIN_ROWS_PER_CLUSTER, MAX_CLUSTERS))
    found = batch.settle(batch.resize(start, k, random), batch.ROUGH_TOLERANCE)
    frozen, factors = space.outward(found.centres), inverse(space.scale)
    spreads = _spreads(rows - frozen[found.labels], found.labels, frozen, space.scale)

    totals = np.nansum(_measure(rows, frozen, spreads, factors, space.order)[1], axis=1)
    middle, high = np.quantile(totals, [0.5, 0.999])
    return Reference(
        round=next(iter(drafts.values())).round,
        number=number,
        seen=sum(draft.seen for draft in drafts.values()),
        complete=sorted(partition for partition, draft in drafts.items() if draft.is_complete),
        factors=factors,
        order=space.order,
        centroids=frozen,
        spreads=spreads,
        far=float(high + max(high - middle, MIN_FAR_MARGIN)),
    )


def _spreads(gaps: Floats, labels: Ints, centroids: Floats, scale: Floats) -> Floats:
    """A cluster counts as tighter than all of them together only as far as that is beyond doubt."""
    sums, counts = np.zeros((2, *centroids.shape))
    np.add.at(sums, labels, np.nan_to_num(gaps) ** 2)
    np.add.at(counts, labels, ~np.isnan(gaps))
    pooled = np.sqrt(sums.sum(axis=0) / counts.sum(axis=0).clip(1))
    tiny = CONSTANT_SPREAD * np.abs(centroids).max(axis=0).clip(1e-30)
    pooled = np.where(pooled > 1e-6 * tiny, pooled, np.maximum(FLAT_SPREAD * scale, tiny))
    own = np.sqrt(sums / counts.clip(1))
    at_most = own * (DOUBT + DOUBT_OF_FEW / np.sqrt(counts.clip(1)))
    floors = np.where(own > tiny, at_most.clip(FLAT_SPREAD * pooled, pooled), pooled)
    spreads: Floats = np.maximum(own, floors)
    return spreads


def _measure(
    rows: Floats, centroids: Floats, spreads: Floats, factors: Floats, order: float
) -> tuple[Ints, Floats]:
    given = np.ascontiguousarray(rows), centroids, factors, order
    labels = nearest.find_each(*given, *nearest.shortlist(*given), np.full(len(rows), np.inf))[0]
    return labels, _costs(given[0], labels, centroids, spreads)


@kernel
def _costs(rows: Floats, labels: Ints, centroids: Floats, spreads: Floats) -> Floats:
    costs = np.empty_like(rows)
    for i in range(len(rows)):
        j = labels[i]
        for f in range(rows.shape[1]):
            cost = ((rows[i, f] - centroids[j, f]) / spreads[j, f]) ** 2
            costs[i, f] = FINITE_COST if cost > FINITE_COST else cost  # NaN stays
    return costs
