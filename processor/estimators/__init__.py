"""The service's model, and batch k-means, as scikit-learn estimators."""

from processor.estimators.batch import KMeans
from processor.estimators.online import OnlineKMeans

__all__ = ["KMeans", "OnlineKMeans"]
