"""Make generations: the first from the opening rows, later ones by reviewing the sample.

The online update cannot leave a bad local optimum, nor change k or the scale. A review searches
the sample from the current centroids, and adopts what it finds only if that is clearly better.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from processor.arrays import Floats, Ints
from processor.features.layout import Layout
from processor.model import batch, choose_k, ids, schedule
from processor.model.distance import project
from processor.model.generation import Generation, Review
from processor.model.nearest import NONE
from processor.model.recipe import Recipe
from processor.model.solution import Solution
from processor.model.space import Space

MIN_GAIN = 0.003
STANDARD_ERRORS = 3.0
SETTLED_RECORDS = 8192
REVIEW_DEPTH = 3  # shallow, as the next review searches on; 1 once they find nothing


def warm_up(rows: Floats, layout: Layout, recipe: Recipe) -> Generation:
    """A first generation, from rows that are still to be learned."""
    rows, weights = project(rows, recipe.order), np.ones(len(rows))
    if recipe.is_textbook:
        return _empty_generation(layout, recipe)
    space, random = Space.of(rows, weights, layout, recipe), np.random.default_rng(recipe.seed)
    points, _ = space.tame_points(rows, weights)
    found = _solve(batch.seed(points, 1, random), layout, recipe.k, random)
    return first_generation(
        found.with_exact_means(), space, layout, recipe, quiet_records=len(rows)
    )


def first_generation(
    found: Solution, space: Space, layout: Layout, recipe: Recipe, quiet_records: int = 0
) -> Generation:
    """The first review comes when `quiet_records` have been learned."""
    planned = schedule.plan(found, number=1, records=0)
    review = replace(planned, earliest=quiet_records, latest=quiet_records)
    centroids = space.outward(found.centres)
    return Generation.first(recipe, layout, space.scale, centroids, found.by_cluster(), review)


def _empty_generation(layout: Layout, recipe: Recipe) -> Generation:
    """For the textbook algorithm, whose first records are its centroids."""
    k, width, never = recipe.k or 1, len(layout.names), 2**62
    review = Review(
        1, 1.0, np.zeros(k), np.full(k, np.inf), np.inf, 0, earliest=never, latest=never
    )
    return Generation.first(
        recipe, layout, np.ones(width), np.zeros((k, width)), np.zeros(k), review
    )


@dataclass(frozen=True)
class Progress:
    """Where the online update has taken a generation."""

    centroids: Floats  # (k, d)
    weights: Floats  # (k,) learned since it began
    records: int
    age: float


def review(
    old: Generation, now: Progress, rows: Floats, weights: Floats, recipe: Recipe
) -> Generation:
    """Given the sample's rows and weights: the next generation, or `old` with a new review."""
    last, k = old.review, len(old.ids)
    random = np.random.default_rng([recipe.seed, last.number])
    space = Space.of(rows, weights, old.layout, recipe, old.scale)
    points, tame_rows = space.tame_points(rows, weights)
    current = Solution.of(points, space.inward(now.centroids))
    seen, seen_before = now.records - old.first_record, last.records - old.first_record
    has_doubled = seen.bit_length() > seen_before.bit_length()
    max_k = choose_k.MAX_K if has_doubled else min(2 * k + 4, choose_k.MAX_K)
    is_steady = schedule.is_steady(current.by_cluster(), now.weights)
    is_settled = is_steady and seen > SETTLED_RECORDS
    depth = 1 if is_settled and last.records > old.records else REVIEW_DEPTH
    found = _solve(current, old.layout, recipe.k, random, depth, max_k, current_k=k)

    # Warm-up's rows have now been learned too, so its generation counts them twice.
    must_end = old.read_ahead is not None or space.scale is not old.scale or recipe != old.recipe
    if is_settled and len(found.centres) == k and (must_end or _wins(found, current)):
        found = _least_change(current, found, random)
    if not must_end and not _wins(found, current):
        has_wild = len(tame_rows) < len(rows)
        planned = schedule.plan_after_no_change(current, last, now.records, is_steady, has_wild)
        return replace(old, review=planned)

    found = found.with_exact_means()
    new_ids = ids.inherit(found, _old_ids(tame_rows, old, now, replace(space, scale=old.scale)))
    new_ids = ids.recall(found, new_ids, old.retired.ids, space.inward(old.retired.centroids))
    new_ids, next_id = ids.complete(new_ids, old.next_id)
    found = found.with_only(new_ids.argsort())
    return replace(
        old,
        number=old.number + 1,
        recipe=recipe,
        scale=space.scale,
        ids=np.sort(new_ids),
        centroids=space.outward(found.centres),
        weights=found.by_cluster(),
        age=now.age,
        records=now.records,
        next_id=next_id,
        retired=ids.retire(old, now.centroids, new_ids),
        review=schedule.plan(found, last.number + 1, now.records),
        read_ahead=None,
        cause="repair",
    )


def _solve(
    start: Solution,
    layout: Layout,
    k: int | None,
    random: Generator,
    depth: int = batch.SEARCH_DEPTH,
    max_k: int = choose_k.MAX_K,
    current_k: int | None = None,
) -> Solution:
    if k is None:
        chosen = choose_k.choose(start, layout, max_k, current_k, random)
        k = len(chosen.centres)
        start = start if k == current_k else chosen
    return batch.improve(batch.resize(start, k, random), random, depth)


def _least_change(current: Solution, found: Solution, random: Generator) -> Solution:
    """Neither a near tie nor one new regime is a reason to reshuffle the other clusters."""
    best = batch.settle(current)
    for bolder in (batch.swap(best, 1, random), found):
        if _wins(bolder, best, beyond_doubt=True):
            best = bolder
    return best


def _wins(found: Solution, current: Solution, beyond_doubt: bool = False) -> bool:
    """Whether `found` would be cheaper on the stream, not just on this sample of it."""
    if len(found.centres) != len(current.centres) or not current.by_cluster().all():
        return True
    weights = found.points.weights
    # Each mean fits its own points better by about one point's cost.
    luck = (found.by_cluster(found.costs * weights) / found.by_cluster().clip(1e-300)).sum()
    if beyond_doubt:
        # Among near ties, as in how to split a round cluster, some always wins by chance.
        luck += STANDARD_ERRORS * np.sqrt((((current.costs - found.costs) * weights) ** 2).sum())
    return bool(found.cost + luck < current.cost * (1 - MIN_GAIN))


def _old_ids(rows: Floats, old: Generation, now: Progress, space: Space) -> Ints:
    labels, costs, _ = space.points(rows).assign(space.inward(now.centroids))
    return np.where(costs <= old.review.fences[labels], old.ids[labels], NONE)
