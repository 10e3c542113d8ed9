"""Batch k-means as an estimator."""

from typing import Any, Self

import numpy as np

from processor.arrays import Floats
from processor.estimators.base import Clusterer, with_values
from processor.features.layout import array_layout
from processor.model import fit
from processor.model.recipe import Recipe
from processor.model.space import Space


class KMeans(Clusterer):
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
        rows = with_values(given, needs_one=True)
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
