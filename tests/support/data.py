"""Made-up streams, and the pipeline run over them in memory."""

import io
import json

import numpy as np

from processor.files.cluster import cluster
from processor.formats.records import Batch


def blobs(n, k=4, d=3, seed=0):
    """Rows around k well-separated centres, and which centre each came from."""
    random = np.random.default_rng(seed)
    centres = random.permuted(np.tile(np.arange(k) * 20.0, (d, 1)), axis=1).T
    truth = random.integers(k, size=n)
    return (centres[truth] + random.normal(size=(n, d))).round(3), truth


def as_objects(rows):
    names = [f"x{column}" for column in range(rows.shape[1])]
    return [
        json.dumps(dict(zip(names, row, strict=True)), separators=(",", ":")).encode()
        for row in rows.tolist()
    ]


def as_arrays(rows):
    return [json.dumps(row).encode() for row in rows.tolist()]


def batches(values, size=1000):
    for start in range(0, len(values), size):
        part = values[start : start + size]
        yield Batch(0, range(start, start + len(part)), part)


def run_pipeline(values, recipe, batch_size=1000):
    out = io.BytesIO()
    snapshot = cluster(batches(values, batch_size), recipe, out)
    return [json.loads(line) for line in out.getvalue().splitlines()], snapshot


def same_grouping(labels, truth):
    return len(set(zip(labels, truth, strict=True))) == len(set(labels)) == len(set(truth))
