"""What an operator can ask of a running model, and the generation that each request makes.

The command that makes a request checks it, so the leader never has to refuse one.
"""

from dataclasses import replace

import numpy as np
from msgspec import Struct

from processor.arrays import Floats
from processor.model import schedule, sequel
from processor.model.generation import Generation, Receipt
from processor.model.recipe import Recipe
from processor.model.repair import Progress
from processor.model.resume import Known, resume


class Import(Struct, tag=True):
    known: Known


class Rollback(Struct, tag=True):
    target: Generation


class Rename(Struct, tag=True):
    names: dict[int, str]  # an empty one removes the name


class Reset(Struct, tag=True):
    pass


Action = Import | Rollback | Rename | Reset


class Request(Struct):
    receipt: Receipt
    action: Action


def apply(
    request: Request, old: Generation, now: Progress, recipe: Recipe
) -> tuple[Generation, Floats | None]:
    """The next generation and, if it starts a sample, rows to stand in for what it has learned."""
    old = replace(old, receipt=request.receipt)
    match request.action:
        case Import(known):
            first, stand_ins = resume(known, _fitting(recipe, old))
            memory = max(1, (old.weights.sum() + now.weights.sum()) / first.weights.sum())
            first = replace(first, weights=first.weights * memory, cause="import")
            rows = stand_ins if known.spreads.any() else first.centroids  # else they are a guess
            new_ids = sequel.match(first, rows, old, first.layout.columns_as(old.layout, rows), now)
        case Rollback(target):
            _, stand_ins = resume(Known.of(target), target.recipe)
            first = replace(target, recipe=_fitting(recipe, target), cause="rollback", names={})
            new_ids = target.ids
        case Rename(names):
            kept = {id_: name for id_, name in (old.names | names).items() if name}
            review = replace(old.review, number=old.review.number + 1)
            return replace(old, names=kept, review=review), None
        case Reset():
            void = replace(old, ids=old.ids[:0], cause="reset")
            return replace(sequel.succeed(void, void.ids, old, now), first_record=now.records), None
    quiet_records = schedule.after_operator(first.weights.sum())
    generation = sequel.succeed(first, new_ids, old, now, quiet_records)
    return replace(generation, read_ahead=None, has_settled_features=True), stand_ins


def as_it_stands(generation: Generation, now: Progress) -> Generation:
    """With what it has learned since it began, so that a rollback to it undoes a request."""
    weights = generation.weights * np.exp2(generation.age - now.age) + now.weights
    return replace(generation, centroids=now.centroids, weights=weights)


def _fitting(wanted: Recipe, stored: Generation) -> Recipe:
    """A replica with other settings must not relabel a model as its own."""
    return stored.recipe if wanted.conflict_with(stored.recipe) else wanted
