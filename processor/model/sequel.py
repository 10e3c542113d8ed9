"""Change the features of a young model, keeping the ids of the clusters that are still there."""

from dataclasses import replace

import numpy as np

from processor.arrays import Floats, Ints
from processor.model import ids
from processor.model.batch import Solution
from processor.model.distance import project
from processor.model.generation import Generation
from processor.model.repair import Progress
from processor.model.space import Space


def follow(
    first: Generation,
    rows: Floats,
    old: Generation,
    old_rows: Floats,
    now: Progress,
    unlearned: int,
) -> Generation:
    """`first`, warmed up on `rows`, renumbered to come after `old`.

    `old_rows` are the same records by the old features; all NaN where those could not read one.
    """
    new_ids = np.full(len(first.ids), ids.NONE)
    if not old.recipe.is_textbook:
        old_ids = old.ids[_solution(old, now.centroids, old_rows).labels]
        old_ids[np.isnan(old_rows).all(axis=1)] = ids.NONE
        new_ids = ids.inherit(_solution(first, first.centroids, rows), old_ids)
    born = np.flatnonzero(new_ids == ids.NONE)
    new_ids[born] = old.next_id + np.arange(len(born))

    order: Ints = new_ids.argsort()
    due = now.records + (first.review.latest if old.recipe.is_textbook else unlearned)
    review = replace(
        first.review,
        number=old.review.number + 1,
        spreads=first.review.spreads[order],
        fences=first.review.fences[order],
        records=now.records,
        earliest=due,
        latest=due,
    )
    return replace(
        first,
        number=old.number + 1,
        lineage=old.number + 1,
        ids=new_ids[order],
        centroids=first.centroids[order],
        weights=first.weights[order],
        next_id=old.next_id + len(born),
        age=now.age,
        records=now.records,
        review=review,
    )


def _solution(generation: Generation, centroids: Floats, rows: Floats) -> Solution:
    space = Space.near(centroids, generation.scale, generation.recipe.order)
    return Solution(space.points(project(rows, space.order)), space.inward(centroids))
