"""MiniBatchKMeans as a labeller of batches, for the tuned loop and for pandas."""

import msgspec
import numpy as np
import sklearn
from sklearn.cluster import MiniBatchKMeans

from benchmarks.peers.output import BOOLEANS, OUTLIER_FACTOR, TEMPLATE

UNCHECKED = {"assume_finite": True, "skip_parameter_validation": True}


def labeller(k):
    """Returns a function that learns from rows, and gives their output records."""
    sklearn.set_config(**UNCHECKED)
    model = MiniBatchKMeans(k, random_state=0)

    def label(rows, offsets, inputs):
        labels = model.partial_fit(rows).labels_
        gaps = rows - model.cluster_centers_[labels]
        distances = np.sqrt(np.einsum("ij,ij->i", gaps, gaps)).astype(float)
        outliers = map(
            BOOLEANS.__getitem__, (distances > OUTLIER_FACTOR * distances.mean()).tolist()
        )
        # One call for all the numbers is quicker than %g for each.
        texts = msgspec.json.encode(distances.round(6).tolist())[1:-1].split(b",")
        columns = zip(labels.tolist(), texts, outliers, offsets, inputs, strict=True)
        return map(TEMPLATE.__mod__, columns)

    return label
