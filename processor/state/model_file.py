"""The model as JSON, for people and other programs."""

import json

import numpy as np

from processor.model.model import Snapshot

FORMAT = 1


def dumps(model: Snapshot) -> str:
    generation = model.generation
    counts, costs = model.counts.tolist(), model.costs.tolist()
    live = sorted(zip(generation.ids.tolist(), model.centroids.tolist(), strict=True))
    retired = np.setdiff1d(np.arange(generation.next_id), generation.ids).tolist()
    document = {
        "format": FORMAT,
        "generation": generation.number,
        "records": sum(counts),
        "features": generation.layout.names,
        "scale": generation.scale.tolist(),
        "clusters": [
            {"id": id_, "centroid": centroid, "count": counts[id_], "cost": costs[id_]}
            for id_, centroid in live
        ],
        "retired": [{"id": id_, "count": counts[id_], "cost": costs[id_]} for id_ in retired],
    }
    return json.dumps(document, indent=2) + "\n"
