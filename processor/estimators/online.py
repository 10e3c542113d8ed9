"""The service's model as an estimator."""

from numbers import Real
from typing import Any, Literal, Self

import numpy as np

from processor.arrays import Floats
from processor.estimators.base import Clusterer, with_values, without_extremes
from processor.features.layout import array_layout
from processor.model.model import Assignments, Model, Snapshot
from processor.model.recipe import Recipe
from processor.model.space import Space

MAX_WAITING_VECTORS = 1024
_OUTCOME = ("cluster_centers_", "cluster_ids_", "labels_", "inertia_", "_space")


class OnlineKMeans(Clusterer):
    """k-means in one pass, as the service does it. How rows are split into calls changes nothing.

    Parameters
    ----------
    n_clusters : a number, or "auto" to let the data choose and revise it.
    scale : "auto" makes features in different units weigh alike; "none" does not.
    half_life : in records, or None to forget nothing.
    distance : "euclidean", "manhattan", "cosine" or "minkowski:P".
    algorithm : "repair", or "textbook" for the classic rule with no scaling, decay or repair.
    learning_rate : (c, t0) makes the textbook's step c/(t0 + t) instead of the running mean.
    random_state : the seed.

    Attributes
    ----------
    cluster_centers_ : (k, d) in the input's units. There are fewer until enough rows have come.
    cluster_ids_ : (k,) each centre's lasting id.
    labels_, inertia_ : the labels and the cost of the last rows given.

    >>> model = OnlineKMeans(n_clusters=2, random_state=0)
    >>> for reading in [[20.0], [80.0], [22.0], [78.0]]:
    ...     model = model.partial_fit(reading)
    >>> sorted(model.cluster_centers_.round(6).tolist())
    [[21.0], [79.0]]
    """

    _waiting = 0  # vectors
    _model: Model
    _options_in_use: tuple[Any, ...]

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        scale: Literal["auto", "none"] = "auto",
        half_life: float | None = None,
        distance: str = "euclidean",
        algorithm: Literal["repair", "textbook"] = "repair",
        learning_rate: tuple[float, float] | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.scale = scale
        self.half_life = half_life
        self.distance = distance
        self.algorithm = algorithm
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start over, and make one pass over X."""
        self._learn_waiting()  # X may yet be refused
        self._takes_flat_arrays = False
        rows = self._read(X, reset=True, takes_vector=False)
        self._learn(Model(self._recipe(self._seed())), rows)
        return self._label(rows)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a matrix, or from one vector."""
        self._takes_flat_arrays = True
        if not hasattr(self, "_model"):
            rows = self._read(X, reset=True)
            return self._learn(Model(self._recipe(self._seed())), rows)
        if self._options() != self._options_in_use:
            recipe = self._recipe(self._model.recipe.seed)
            if name := recipe.conflict_with(self._model.recipe):
                raise ValueError(f"{name} cannot change between calls; fit() starts over")
            self._learn_waiting()
            self._model.recipe, self._options_in_use = recipe, self._options()
        if self._is_vector(X):
            return self._keep_waiting(self._in_order(X))
        self._learn_waiting()
        return self._learn(self._model, self._read(X))

    def __getattr__(self, name: str) -> Any:
        if name in _OUTCOME and vars(self).get("_waiting"):
            self._learn_waiting()
        return object.__getattribute__(self, name)

    def _keep_waiting(self, vector: Any) -> Self:
        """Vectors wait for company until an outcome is asked for. That changes no outcome."""
        if not self._waiting:
            self._vectors = np.empty((MAX_WAITING_VECTORS, self.n_features_in_))
        self._vectors[self._waiting] = vector
        if not self._waiting:
            for name in _OUTCOME:
                delattr(self, name)
        self._waiting += 1
        if self._waiting == MAX_WAITING_VECTORS:
            self._learn_waiting()
        return self

    def _learn_waiting(self) -> None:
        if self._waiting:
            rows, self._waiting = without_extremes(self._vectors[: self._waiting]), 0
            del self._vectors
            # Apart, as the outcome is that of the last call.
            for part in (rows[:-1], rows[-1:]) if len(rows) > 1 else (rows,):
                self._learn(self._model, part)

    def _snapshot(self) -> Snapshot:
        self._learn_waiting()
        snapshot = self._model.snapshot()
        assert snapshot
        return snapshot

    def _options(self) -> tuple[Any, ...]:
        shape = self.n_clusters, self.scale, self.half_life, self.distance
        return *shape, self.algorithm, self.learning_rate

    def _recipe(self, seed: int) -> Recipe:
        if not (
            self.half_life is None or (isinstance(self.half_life, Real) and self.half_life >= 1)
        ):
            raise ValueError("half_life is a number of records, or None")
        return Recipe(
            k=None if self.n_clusters == "auto" else self.n_clusters,
            scale=self.scale,
            half_life="off" if self.half_life is None else f"{self.half_life:f}records",
            distance=self.distance,
            algorithm=self.algorithm,
            learning_rate=self.learning_rate,
            seed=seed,
        )

    def _learn(self, model: Model, given: Floats) -> Self:
        rows = with_values(given, needs_one=not model.generation)
        if not model.generation:
            # Reading further ahead would make the result depend on the first call's size.
            model.warm_up(rows[:1], array_layout(rows.shape[1]), read_ahead={})
            self._model, self._options_in_use = model, self._options()
        number, parts, done = model.current.number, [], 0
        with self._threads():
            while done < len(rows):
                parts.append(model.learn(0, rows[done:]))
                done += len(parts[-1].labels)
                if model.is_review_due:
                    model.review()
        self.cluster_ids_, self.cluster_centers_ = model.clusters()
        self._space = Space.near(self.cluster_centers_, model.current.scale, model.order)
        if model.current.number != number or len(rows) < len(given):
            return self._label(given)
        # The labels given on the way still hold, which saves a second pass.
        whole = Assignments.joined(parts)
        self.labels_, self.inertia_ = whole.labels, whole.cost
        return self
