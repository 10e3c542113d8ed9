"""The service's model, and batch k-means, as scikit-learn estimators."""

from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np

from processor.arrays import Floats, Ints
from processor.features.layout import MAX_MAGNITUDE, array_layout
from processor.model import fit
from processor.model.distance import project, to_distances
from processor.model.model import Model
from processor.model.points import Points
from processor.model.recipe import Recipe
from processor.model.space import Space

try:
    from sklearn import base
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError('The estimators need scikit-learn: pip install ".[sklearn]"') from error

ROWS_AT_ONCE = 8192


class _Clusterer(
    base.ClassNamePrefixFeaturesOutMixin,
    base.TransformerMixin,
    base.ClusterMixin,
    base.BaseEstimator,
):
    """What follows from having centres. NaN and infinity count as missing values."""

    cluster_centers_: Floats
    random_state: Any
    _space: Space
    # scikit-learn demands that a model made by fit() refuses a 1-D NumPy array.
    _takes_flat_arrays = False

    def predict(self, X: Any) -> Ints:
        """Each row's index into `cluster_centers_`. Changes nothing."""
        return self._assign(self._read(X))[0]

    def transform(self, X: Any) -> Floats:
        """The distance (n, k) from each row to each centre, in scaled units."""
        costs = self._points(self._read(X)).costs_from(self._space.inward(self.cluster_centers_))
        return to_distances(costs.T, self._space.order)

    def cost(self, X: Any) -> float:
        """The sum of each row's cost at its nearest centre, in scaled units."""
        return float(self._assign(self._read(X))[1].sum())

    def score(self, X: Any, y: Any = None) -> float:
        """The negated cost, as scikit-learn takes higher for better."""
        return -self.cost(X)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read(self, X: Any, reset: bool = False, takes_vector: bool = True) -> Floats:
        """A matrix, a DataFrame or one vector as rows (n, d). With `reset`, learn its columns."""
        if not reset and not hasattr(self, "cluster_centers_"):
            check_is_fitted(self, "cluster_centers_")
        if takes_vector and self._is_vector(X):
            rows = self._read_vector(X, reset)
        elif not reset and self._needs_no_checks(X):
            rows = np.ascontiguousarray(X)
        else:
            checks = {"dtype": np.float64, "order": "C", "ensure_all_finite": False}
            rows = validate_data(self, X, reset=reset, **checks)
        if rows.min() >= -MAX_MAGNITUDE and rows.max() <= MAX_MAGNITUDE:
            return rows
        return np.where(np.abs(rows) <= MAX_MAGNITUDE, rows, np.nan)

    def _needs_no_checks(self, X: Any) -> bool:
        """scikit-learn's take as long as learning a thousand rows."""
        is_plain = type(X) is np.ndarray and X.dtype == np.float64 and X.size > 0
        is_named = hasattr(self, "feature_names_in_")
        return is_plain and X.shape[1:] == (self.n_features_in_,) and not is_named

    def _is_vector(self, X: Any) -> bool:
        if isinstance(X, np.ndarray):
            return X.ndim == 1 and self._takes_flat_arrays
        if isinstance(X, list | tuple):
            return bool(X) and np.ndim(X[0]) == 0
        return hasattr(X, "keys") and getattr(X, "ndim", 1) == 1

    def _read_vector(self, vector: Any, reset: bool) -> Floats:
        """A dict or a Series is matched to the columns by name, if they have names."""
        named = dict(vector) if hasattr(vector, "keys") else {}
        if reset:
            validate_data(self, np.zeros((1, len(vector))))
            if named and all(isinstance(name, str) for name in named):
                self.feature_names_in_ = np.array(list(named), object)
        if named:
            names = getattr(self, "feature_names_in_", named)
            if named.keys().isdisjoint(names):
                raise ValueError(f"The vector has none of the features {list(names)}")
            vector = [named.get(name) for name in names]
        if len(vector) != self.n_features_in_:
            raise ValueError(f"The vector has {len(vector)} features, not {self.n_features_in_}")
        return np.array([vector], float)

    def _points(self, rows: Floats) -> Points:
        return self._space.points(project(rows, self._space.order))

    def _assign(self, rows: Floats) -> tuple[Ints, Floats]:
        centres = self._space.inward(self.cluster_centers_)
        labels, costs = np.empty(len(rows), np.int64), np.empty(len(rows))
        for start in range(0, len(rows), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            labels[part], costs[part], _ = self._points(rows[part]).assign(centres)
        return labels, costs

    def _label(self, rows: Floats) -> Self:
        self.labels_, costs = self._assign(rows)
        self.inertia_ = float(costs.sum())
        return self

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))


class OnlineKMeans(_Clusterer):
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
            self._model.recipe = recipe
        return self._learn(self._model, self._read(X))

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
        rows = _with_values(given, needs_one=not model.generation)
        if not model.generation:
            # Reading further ahead would make the result depend on the first call's size.
            model.warm_up(rows[:1], array_layout(rows.shape[1]), read_ahead={})
        number, parts, done = model.current.number, [], 0
        while done < len(rows):
            parts.append(model.learn(0, rows[done : done + ROWS_AT_ONCE]))
            done += len(parts[-1].ids)
            if model.is_review_due:
                model.review()
        self._model: Model = model
        self._options_in_use: tuple[Any, ...] = self._options()
        self.cluster_ids_, self.cluster_centers_ = model.clusters()
        self._space = Space.near(self.cluster_centers_, model.current.scale, model.order)
        if model.current.number != number or len(rows) < len(given):
            return self._label(given)
        # The labels given on the way still hold, which saves a second pass.
        self.labels_ = self.cluster_ids_.searchsorted(np.concatenate([p.ids for p in parts]))
        self.inertia_ = sum(part.cost for part in parts)
        return self


class KMeans(_Clusterer):
    """Batch k-means: Lloyd's iteration until it converges, on the data as it is.

    Parameters
    ----------
    n_clusters : the number of clusters; fewer if there are not that many distinct rows.
    init : "search" (k-means++, then a local search), "k-means++", "random", or centres (k, d).
    max_iter : the limit on Lloyd's iterations.
    distance : "euclidean", "manhattan", "cosine" or "minkowski:P".
    random_state : the seed.

    Attributes
    ----------
    cluster_centers_, cluster_ids_, labels_, inertia_ : as for OnlineKMeans.
    n_iter_ : the iterations made.

    >>> KMeans(n_clusters=2, random_state=0).fit([[0.0], [2.0], [10.0]]).inertia_
    2.0
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: fit.Start | Floats = "search",
        max_iter: int = 300,
        distance: str = "euclidean",
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.distance = distance
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        recipe = Recipe(self.n_clusters, scale="none", distance=self.distance, seed=self._seed())
        given = self._read(X, reset=True, takes_vector=False)
        rows = _with_values(given, needs_one=True)
        self._space = Space.of(rows, np.ones(len(rows)), array_layout(rows.shape[1]), recipe)
        start = self.init
        if not isinstance(start, str):
            if np.shape(start) != (self.n_clusters, rows.shape[1]):
                raise ValueError("init needs a row for each cluster and a column for each feature")
            start = self._points(np.array(start, float)).rows
        random = np.random.default_rng(recipe.seed)
        steps = fit.iterations(self._points(rows), self.n_clusters, start, self.max_iter, random)
        for self.n_iter_, found in enumerate(steps):
            self.cluster_centers_ = self._space.outward(found.centres)
        self.cluster_ids_ = np.arange(len(self.cluster_centers_))
        return self._label(given)


def _with_values(rows: Floats, needs_one: bool) -> Floats:
    if not np.isnan(rows[:, 0]).any():
        return rows
    is_empty = np.isnan(rows).all(axis=1)
    if needs_one and is_empty.all():
        raise ValueError("Every value is missing or infinite")
    return rows[~is_empty] if is_empty.any() else rows
