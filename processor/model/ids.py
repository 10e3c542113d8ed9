"""Cluster ids that keep their meaning when the clusters are found again."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from processor.arrays import Floats, Ints
from processor.model.generation import Cause, Generation, Retired
from processor.model.nearest import NONE
from processor.model.outliers import typical_cost
from processor.model.points import Points
from processor.model.solution import Solution

MAX_RETIRED_BYTES = 2**20
MIN_RETIRED_KEPT, MAX_RETIRED_KEPT = 16, 1024


@dataclass(frozen=True)
class Event:
    event: Literal["born", "retired", "returned"]
    records: int
    clusters: list[int]
    generation: int
    cause: Cause

    def __str__(self) -> str:
        return (
            f"After {self.records} records, clusters {self.event}: {self.clusters} ({self.cause})"
        )


def inherit(found: Solution, old_ids: Ints) -> Ints:
    """Each cluster's id from those its points had (NONE for an outlier); NONE if it is new.

    An id can pass to a cluster that is mostly its points or, as when two merge, that has most of
    its points and owes a third of its own to them. Heavier clusters choose first, the oldest id.
    """
    known, columns = np.unique(old_ids, return_inverse=True)
    shared = np.zeros((len(found.centres), len(known)))
    np.add.at(shared, (found.labels, columns), found.points.weights)
    of_new = shared / shared.sum(axis=1, keepdims=True).clip(1e-300)
    of_old = shared / shared.sum(axis=0)
    can_pass = (of_new >= 1 / 3) & (np.maximum(of_new, of_old) >= 1 / 2) & (known != NONE)
    ids = np.full(len(found.centres), NONE)
    for cluster in np.argsort(-shared.max(axis=1), kind="stable"):
        ids[cluster] = next((id_ for id_ in known[can_pass[cluster]] if id_ not in ids), NONE)
    return ids


def recall(found: Solution, ids: Ints, retired_ids: Ints, retired_centres: Floats) -> Ints:
    """Give a new cluster the id of the latest retired one that stood in its place."""
    ids = ids.copy()
    gaps = Points(retired_centres, found.points.order).costs_from(found.centres)
    # A newborn has few points, so both its centre and its spread are rough.
    spreads = 2 * np.maximum(found.spreads(), typical_cost(found))
    reaches = np.minimum(spreads, found.neighbours()[1] / 4)
    for index in reversed(range(len(retired_ids))):
        cluster = gaps[:, index].argmin()
        if ids[cluster] == NONE and gaps[cluster, index] <= reaches[cluster]:
            ids[cluster] = retired_ids[index]
    return ids


def complete(ids: Ints, next_id: int) -> tuple[Ints, int]:
    """With unused ids in the place of NONE, and the next unused one after those."""
    is_born = ids == NONE
    return np.where(is_born, next_id - 1 + is_born.cumsum(), ids), next_id + int(is_born.sum())


def retire(old: Generation, centroids: Floats, ids: Ints) -> Retired:
    """The retired clusters once `ids` are the live ones. `centroids` are where old's had got to."""
    all_ids = np.concatenate([old.retired.ids, old.ids])
    gone = np.flatnonzero(~np.isin(all_ids, ids))
    kept = np.clip(MAX_RETIRED_BYTES // old.scale.nbytes, MIN_RETIRED_KEPT, MAX_RETIRED_KEPT)
    return Retired(
        all_ids[gone[-kept:]], np.vstack([old.retired.centroids, centroids])[gone[-kept:]]
    )


def events(old: Generation | None, new: Generation) -> list[Event]:
    before, now = set(old.ids.tolist() if old else ()), set(new.ids.tolist())
    born = {id_ for id_ in now if id_ >= (old.next_id if old else 0)}
    changes: list[tuple[Literal["born", "retired", "returned"], set[int]]] = [
        ("retired", before - now),
        ("born", born),
        ("returned", now - before - born),
    ]
    return [
        Event(kind, new.records, sorted(ids), new.number, new.cause) for kind, ids in changes if ids
    ]
