"""Put clusters that were found afresh in the place of a generation, keeping ids where they fit."""

from dataclasses import replace

import numpy as np

from processor.arrays import Floats, Ints
from processor.model import ids
from processor.model.distance import project
from processor.model.generation import Generation
from processor.model.nearest import NONE
from processor.model.repair import Progress
from processor.model.solution import Solution
from processor.model.space import Space


def match(
    first: Generation, rows: Floats, old: Generation, old_rows: Floats, now: Progress
) -> Ints:
    """The id that each cluster of `first` inherits, or NONE.

    `rows` are records behind it. `old_rows` are the same by the old features; all NaN where those
    could not read one.
    """
    found, new_ids = _solution(first, first.centroids, rows), np.full(len(first.ids), NONE)
    if len(old.ids) and not old.recipe.is_textbook:
        before = _solution(old, now.centroids, old_rows)
        fences = np.where(np.isinf(old.review.fences), before.neighbours()[1], old.review.fences)
        is_missing = np.isnan(old_rows[:, old.scale > 0] if old.scale.any() else old_rows)
        is_known = (before.costs <= fences[before.labels]) & (is_missing.mean(axis=1) <= 0.5)
        new_ids = ids.inherit(found, np.where(is_known, old.ids[before.labels], NONE))
    if _has_features_of(first, old):
        retired = _space(first, first.centroids).inward(old.retired.centroids)
        new_ids = ids.recall(found, new_ids, old.retired.ids, retired)
    return new_ids


def succeed(
    first: Generation, new_ids: Ints, old: Generation, now: Progress, quiet_records: int = 0
) -> Generation:
    """`first`, numbered to come after `old`, with a sample of its own.

    Its clusters take `new_ids`, and unused ids where those are NONE. Its first review comes when
    `quiet_records` have been learned.
    """
    new_ids, next_id = ids.complete(new_ids, old.next_id)
    order, number, due = new_ids.argsort(), old.number + 1, now.records + quiet_records
    is_alike = _has_features_of(first, old)
    given = zip(first.ids.tolist(), new_ids.tolist(), strict=True)
    return replace(
        first,
        number=number,
        lineage=old.lineage if is_alike and not old.is_void else number,
        sample_number=number,
        ids=new_ids[order],
        centroids=first.centroids[order],
        weights=first.weights[order],
        next_id=next_id,
        retired=ids.retire(old, now.centroids, new_ids) if is_alike else first.retired,
        age=now.age,
        records=now.records,
        first_record=old.first_record,
        names=old.names | {id_: first.names[own] for own, id_ in given if own in first.names},
        receipt=old.receipt,
        review=replace(
            first.review,
            number=old.review.number + 1,
            spreads=first.review.spreads[order],
            fences=first.review.fences[order],
            records=now.records,
            earliest=due,
            latest=due,
        ),
    )


def _has_features_of(first: Generation, old: Generation) -> bool:
    return first.layout == old.layout and first.recipe.distance == old.recipe.distance


def _space(generation: Generation, centroids: Floats) -> Space:
    return Space.near(centroids, generation.scale, generation.recipe.order)


def _solution(generation: Generation, centroids: Floats, rows: Floats) -> Solution:
    space = _space(generation, centroids)
    return Solution.of(space.points(project(rows, space.order)), space.inward(centroids))
