"""Online k-means for Kafka topics, files and arrays."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from processor.estimators import KMeans, OnlineKMeans

__all__ = ["KMeans", "OnlineKMeans"]


def __getattr__(name: str) -> Any:
    """Load the estimators on first use, so that the service never imports scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from processor import estimators

    return getattr(estimators, name)
