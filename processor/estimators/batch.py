"""Batch k-means as an estimator."""

from collections import deque
from typing import Any, Literal, Self

import numpy as np

from processor.arrays import Floats
from processor.estimators.base import Clusterer, with_values
from processor.features.layout import array_layout
from processor.model import choose_k, fit
from processor.model.model import Snapshot
from processor.model.recipe import Recipe
from processor.model.space import Space


class KMeans(Clusterer):
    """Batch k-means: Lloyd's iteration until it converges.

    Parameters
    ----------
    n_clusters : a number, or "auto" for the bend in the elbow curve.
    scale : "auto" makes features in different units weigh alike; "none" does not.
    init : "search" (k-means++, then a local search), "k-means++", "random", or centres (k, d).
    max_iter : the limit on Lloyd's iterations.
    distance : "euclidean", "manhattan", "cosine" or "minkowski:P".
    random_state : the seed.

    Attributes
    ----------
    cluster_centers_, cluster_ids_, labels_, inertia_ : as for OnlineKMeans.
    n_iter_ : the iterations made.
    wcss_ : with "auto", the elbow curve: the cost for k = 1, 2, ...

    >>> KMeans(n_clusters=2, random_state=0).fit([[0.0], [2.0], [10.0]]).inertia_
    2.0
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        scale: Literal["auto", "none"] = "none",
        init: fit.Start | Floats = "search",
        max_iter: int = 300,
        distance: str = "euclidean",
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.scale = scale
        self.init = init
        self.max_iter = max_iter
        self.distance = distance
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        k = None if self.n_clusters == "auto" else self.n_clusters
        recipe = Recipe(k, scale=self.scale, distance=self.distance, seed=self._seed())
        given = self._read(X, reset=True, takes_vector=False)
        rows, layout = with_values(given, needs_one=True), array_layout(given.shape[1])
        self._space = Space.of(rows, np.ones(len(rows)), layout, recipe)
        points, start, random = self._points(rows), self.init, np.random.default_rng(recipe.seed)
        if not isinstance(start, str):
            if np.shape(start) != (k, rows.shape[1]):
                raise ValueError("init needs a row for each cluster and a column for each feature")
            start = self._points(np.array(start, float)).rows
        with self._threads():
            if k is None:
                self.wcss_, suggestion = fit.elbow(points, layout, choose_k.MAX_K, random)
                k = suggestion.k
            steps = enumerate(fit.iterations(points, k, start, self.max_iter, random))
            [(self.n_iter_, found)] = deque(steps, maxlen=1)
        self._fitted = fit.as_model(found, self._space, layout, recipe)
        self.cluster_ids_, self.cluster_centers_ = self._fitted.ids, self._fitted.centroids
        if len(rows) < len(given):
            return self._label(given)
        self.labels_, self.inertia_ = found.labels, found.cost
        return self

    def _snapshot(self) -> Snapshot:
        return self._fitted
