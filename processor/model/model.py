"""A generation, its shards and the sample, put together."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from processor.arrays import Bools, Floats, Ints
from processor.features.layout import Layout
from processor.features.scale import inverse
from processor.model import ids, nearest, online, repair, sequel, steering
from processor.model.clock import Clock
from processor.model.distance import project, to_distances
from processor.model.generation import Generation
from processor.model.ids import Event
from processor.model.nearest import NONE
from processor.model.recipe import Recipe, Span
from processor.model.resume import Known, resume
from processor.model.sample import Piece, Sample
from processor.model.shard import Shard
from processor.model.space import Space


class Assignments(NamedTuple):
    """The arrays have an entry for each row that was learned."""

    generation: Generation
    labels: Ints  # places among the generation's clusters
    costs: Floats  # in scaled units, before the centroid moved

    @classmethod
    def joined(cls, steps: list["Assignments"]) -> "Assignments":
        """Of consecutive steps in one generation."""
        if len(steps) == 1:
            return steps[0]
        _, labels, costs = zip(*steps, strict=True)
        return cls(steps[0].generation, np.concatenate(labels), np.concatenate(costs))

    @property
    def ids(self) -> Ints:
        return self.generation.ids[self.labels]

    @property
    def distances(self) -> Floats:
        return to_distances(self.costs, self.generation.recipe.order)

    @property
    def outliers(self) -> Bools:
        return self.costs > self.generation.review.fences[self.labels]

    @property
    def cost(self) -> float:
        return float(self.costs.sum())


@dataclass(frozen=True)
class Snapshot:
    """A copy of the model at one moment, safe to read from any thread."""

    generation: Generation
    ids: Ints  # (k,)
    centroids: Floats  # (k, d) in the input's units
    counts: Ints  # by id, retired ones included
    costs: Floats  # by id


class Model:
    """Each centroid is the generation's base plus that generation's shards."""

    def __init__(self, recipe: Recipe, leads: bool = True, is_frozen: bool = False) -> None:
        self.recipe = recipe  # as wanted; the next review brings the generation into line
        self.leads = leads  # only the leader reviews
        self.is_frozen = is_frozen  # it labels and counts, but does not learn
        self.latest: Generation | None = None
        self.shards: dict[int, Shard] = {}
        self.sample = Sample(lineage=0, width=1, k=None)
        self.clock = Clock()
        self.records = 0

    @property
    def generation(self) -> Generation | None:
        """The latest, unless a reset has left that void."""
        return self.latest if self.latest and not self.latest.is_void else None

    @property
    def current(self) -> Generation:
        """The generation, for callers that know there is one."""
        generation = self.generation
        assert generation
        return generation

    def shard(self, partition: int) -> Shard:
        if partition not in self.shards:
            self.shards[partition] = Shard()
        return self.shards[partition]

    def warm_up(self, rows: Floats, layout: Layout, read_ahead: dict[int, int]) -> list[Event]:
        """Start from rows that are still to be learned."""
        first = replace(repair.warm_up(rows, layout, self.recipe), read_ahead=read_ahead)
        return self._begin(self._after_reset(first))

    def warm_up_again(
        self,
        rows: Floats,
        layout: Layout,
        read_ahead: dict[int, int],
        old_rows: Floats,
        is_learned: Bools,
    ) -> list[Event]:
        """Start again with other features. `old_rows` are the same records by the present ones."""
        first = replace(repair.warm_up(rows, layout, self.recipe), read_ahead=read_ahead)
        old, now = self.current, self._progress()
        new_ids = sequel.match(first, rows, old, old_rows, now)
        quiet_records = first.review.latest if old.recipe.is_textbook else int((~is_learned).sum())
        generation = sequel.succeed(first, new_ids, old, now, quiet_records)
        return self._begin(generation, project(rows[is_learned], self.order))

    def resume(self, known: Known) -> list[Event]:
        """Start from a model file's clusters."""
        first, stand_ins = resume(known, self.recipe)
        return self._begin(self._after_reset(first), stand_ins)

    def obey(self, request: steering.Request) -> list[Event]:
        assert self.latest
        return self._begin(*steering.apply(request, self.latest, self._progress(), self.recipe))

    def as_it_stands(self) -> Generation:
        return steering.as_it_stands(self.current, self._progress())

    def _after_reset(self, first: Generation) -> Generation:
        if not self.latest:
            return first
        no_ids = np.full(len(first.ids), NONE)
        return sequel.succeed(first, no_ids, self.latest, self._progress(), first.review.latest)

    def _begin(self, generation: Generation, past: Floats | None = None) -> list[Event]:
        """`past` are rows for its new sample. Their numbers there are negative."""
        events = self.adopt(generation)
        if past is not None:
            age, seed = self.clock.age, self.recipe.seed
            self.sample.offer(past, np.ones(len(past)), 0, -len(past), age, seed)
        return events

    def adopt(
        self,
        generation: Generation | None,
        shards: Mapping[int, Shard] = {},
        pieces: Iterable[Piece] = (),
    ) -> list[Event]:
        """Switch to a generation, replace these shards, and merge these pieces of the sample."""
        previous, self.latest = self.latest, generation
        self.shards.update(shards)
        if generation is None:
            return []
        recipe = generation.recipe
        if generation.sample_number != self.sample.lineage:
            self.sample = Sample(generation.sample_number, len(generation.scale), recipe.k)
        self.sample.fit_to(recipe.k)
        for piece in pieces:
            self.sample.merge(piece)
        self.records = sum(shard.records for shard in self.shards.values())
        self.clock = max([self.clock, *(shard.clock for shard in self.shards.values())])
        self.order, self._half_life = recipe.order, Span() if self.is_frozen else recipe.forgetting
        self._factors = inverse(generation.scale)
        self._add_up()
        return ids.events(previous, generation)

    def learn(
        self, partition: int, rows: Floats, time_s: Callable[[int], float] = lambda _: np.nan
    ) -> Assignments:
        """Label rows (n, d) in order, moving a centroid after each.

        Stops early where the clock ticks or a review may be due, so that no result depends on
        batching: review if one is due, then call again with the rest. `time_s` gives the event
        time of the row at a position, or NaN.
        """
        generation, shard = self.current, self.shard(partition)
        assert rows.shape[1] == len(generation.scale)  # the kernels check no bounds
        shard.catch_up(generation, self.clock)
        count, stop_at_strain = self._room_before_review(
            shard, min(len(rows), nearest.rows_at_once(len(generation.ids)))
        )
        clock, count = self._run_clock(count, time_s)
        labels, costs = self._update(partition, project(rows[:count], self.order), stop_at_strain)
        if len(labels) < count:
            clock, _ = self._run_clock(len(labels), time_s)

        shard.count(generation.ids, labels, costs)
        shard.catch_up(generation, clock)
        self.records += len(labels)
        has_ticked, self.clock = clock.age > self.clock.age, clock
        if has_ticked:
            self._add_up()
        return Assignments(generation, labels, costs)

    @property
    def is_review_due(self) -> bool:
        if not self.generation or not self._may_review():
            return False
        review = self.generation.review
        return (
            self.records >= review.latest
            or (self.records >= review.earliest and self._strain() >= review.strain_limit)
            or self.recipe != self.generation.recipe
            or self._has_outlived_warm_up()
        ) and bool(self.sample)

    def review(self) -> list[Event]:
        """Search the sample, and adopt the outcome. May take seconds on a large model."""
        rows, weights = self.sample.weighted(self.clock.age)
        return self.adopt(repair.review(self.current, self._progress(), rows, weights, self.recipe))

    def clusters(self) -> tuple[Ints, Floats]:
        """Copies of the live ids (k,) and their centroids (k, d)."""
        generation = self.current
        # The textbook's centroids exist only once their records have come.
        live = slice(self.records - generation.records if generation.recipe.is_textbook else None)
        return generation.ids[live].copy(), self._centroids[live].copy()

    def locate(self, rows: Floats) -> tuple[Ints, Bools]:
        """Each row's cluster id, and whether it is an outlier there. Changes nothing."""
        generation, (live_ids, centroids) = self.current, self.clusters()
        space = Space.near(centroids, generation.scale, self.order)
        labels, costs, _ = space.points(project(rows, self.order)).assign(space.inward(centroids))
        return live_ids[labels], costs > generation.review.fences[labels]

    def snapshot(self) -> Snapshot | None:
        generation = self.generation
        if generation is None:
            return None
        counts, costs = np.zeros(generation.next_id, np.int64), np.zeros(generation.next_id)
        for shard in self.shards.values():
            counts[: len(shard.counts)] += shard.counts
            costs[: len(shard.costs)] += shard.costs
        return Snapshot(generation, *self.clusters(), counts, costs)

    def _progress(self) -> repair.Progress:
        centroids, learned = self._centroids.copy(), self._totals[0].max(axis=1)
        return repair.Progress(centroids, learned, self.records, self.clock.age)

    def _add_up(self) -> None:
        generation, age = self.latest, self.clock.age
        assert generation
        self._base_weights = generation.weights * 2.0 ** min(0, generation.age - age)
        self._totals = np.zeros((2, *generation.centroids.shape))
        for shard in self.shards.values():
            if shard.generation == generation.number:
                self._totals += shard.totals_at(age)
        self._centroids = online.place_all(
            generation.centroids, self._base_weights, self._totals, self.order
        )

    def _update(self, partition: int, rows: Floats, stop_at_strain: float) -> tuple[Ints, Floats]:
        generation, shard = self.current, self.shards[partition]
        recipe, review = generation.recipe, generation.review
        if recipe.is_textbook:
            seen, (rate, delay) = self.records - generation.records, recipe.learning_rate or (0, 0)
            return online.update_textbook(
                rows, self.order, self._centroids, shard.totals, seen, float(rate), float(delay)
            )
        given = rows, self._centroids, self._factors, self.order
        shortlist, (costs, surprises) = nearest.shortlist(*given), np.empty((2, len(rows)))
        count, shard.strain = online.update(
            *given,
            *shortlist,
            generation.centroids,
            self._base_weights,
            self._totals,
            shard.totals,
            np.full_like(review.fences, -1) if self.is_frozen else review.fences,
            review.typical_cost,
            shard.strain,
            review.strain_limit,
            stop_at_strain,
            costs,
            surprises,
            np.zeros(sum(self._centroids.shape)),
        )
        if not self.is_frozen:
            age = self.clock.age
            self.sample.offer(rows, surprises[:count], partition, shard.records, age, recipe.seed)
        return shortlist.guesses[:count], costs[:count]

    def _run_clock(self, count: int, time_s: Callable[[int], float]) -> tuple[Clock, int]:
        records = range(self.records, self.records + count)
        return self.clock.run(self._half_life, len(self.current.ids), records, time_s)

    def _room_before_review(self, shard: Shard, count: int) -> tuple[int, float]:
        """How many rows to take at most, and at what strain of this shard to stop sooner."""
        review = self.current.review
        if self.records < review.earliest:
            return min(count, review.earliest - self.records), np.inf
        if not self._may_review():
            return count, np.inf
        others = self._strain() - shard.strain
        return min(count, max(1, review.latest - self.records)), review.strain_limit - others

    def _may_review(self) -> bool:
        """Before the sample has what warm-up saw, a review would drop the clusters of the rest."""
        has_caught_up = all(
            partition in self.shards and self.shards[partition].next_offset > offset
            for partition, offset in (self.current.read_ahead or {}).items()
        )
        return self.leads and not self.is_frozen and (has_caught_up or self._has_outlived_warm_up())

    def _has_outlived_warm_up(self) -> bool:
        return self.current.read_ahead is not None and self.clock.age >= self.current.age + 1

    def _strain(self) -> float:
        number = self.current.review.number
        return sum(shard.strain for shard in self.shards.values() if shard.review == number)
