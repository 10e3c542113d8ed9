"""What both estimators share: reading their input, and measuring it against the centres."""

from abc import abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np

from processor.arrays import Floats, Ints
from processor.compiled import inlined
from processor.features.layout import MAX_MAGNITUDE, flat_layout
from processor.model.distance import project, to_distances
from processor.model.model import Snapshot
from processor.model.points import Points
from processor.model.space import Space
from processor.state import model_file

try:
    from sklearn import base
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
    from threadpoolctl import ThreadpoolController
except ImportError as error:
    raise ImportError('The estimators need scikit-learn: pip install ".[sklearn]"') from error

ROWS_AT_ONCE = 8192
MIN_CENTRE_VALUES_FOR_THREADS = 2**15

_BLAS = ThreadpoolController().select(user_api="blas")


class Clusterer(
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

    def save_model(self, path: str | Path) -> None:
        """Write a model file, for `streammeans run --model` and `streammeans model import`."""
        check_is_fitted(self, "cluster_centers_")
        model = self._snapshot()
        if names := list(getattr(self, "feature_names_in_", ())):
            model = replace(model, generation=replace(model.generation, layout=flat_layout(names)))
        Path(path).write_text(model_file.dumps(model), encoding="utf-8")

    @abstractmethod
    def _snapshot(self) -> Snapshot: ...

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
            rows = np.array([self._in_order(X, reset)], float)
        elif not reset and self._needs_no_checks(X):
            rows = np.ascontiguousarray(X, float)
        else:
            checks = {"dtype": np.float64, "order": "C", "ensure_all_finite": False}
            rows = validate_data(self, X, reset=reset, **checks)
        return without_extremes(rows)

    def _needs_no_checks(self, X: Any) -> bool:
        """scikit-learn's take as long as learning a thousand rows."""
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.size > 0
        is_named = "feature_names_in_" in vars(self)
        return is_plain and X.shape[1:] == (self.n_features_in_,) and not is_named

    def _is_vector(self, X: Any) -> bool:
        if isinstance(X, np.ndarray):
            return X.ndim == 1 and self._takes_flat_arrays
        if isinstance(X, list | tuple):
            return bool(X) and np.ndim(X[0]) == 0
        return hasattr(X, "keys") and getattr(X, "ndim", 1) == 1

    def _in_order(self, vector: Any, reset: bool = False) -> Any:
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
        return vector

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

    def _threads(self) -> AbstractContextManager[Any]:
        """On small products more threads gain nothing, and on a busy machine they lose much."""
        k = self.n_clusters if isinstance(self.n_clusters, Integral) else 0
        is_large = k * self.n_features_in_ >= MIN_CENTRE_VALUES_FOR_THREADS
        return nullcontext() if is_large else _BLAS.limit(limits=1)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))


def without_extremes(rows: Floats) -> Floats:
    """Infinity, and values whose squares would add up to it, become missing."""
    has_extremes = _count_extremes(rows.reshape(-1))
    return np.where(np.abs(rows) <= MAX_MAGNITUDE, rows, np.nan) if has_extremes else rows


@inlined
def _count_extremes(values: Floats) -> int:
    count = 0
    for at in range(len(values)):
        count += abs(values[at]) > MAX_MAGNITUDE
    return count


def with_values(rows: Floats, needs_one: bool) -> Floats:
    if not np.isnan(rows[:, 0]).any():
        return rows
    is_empty = np.isnan(rows).all(axis=1)
    if needs_one and is_empty.all():
        raise ValueError("Every value is missing or infinite")
    return rows[~is_empty] if is_empty.any() else rows
