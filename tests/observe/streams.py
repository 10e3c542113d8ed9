"""The reports of real runs, to show on the page."""

import io
import json
from functools import cache

import numpy as np

from processor.files.cluster import cluster
from processor.formats.records import Batch
from processor.settings import LabelSettings
from tests.support.data import around, as_arrays, as_objects, blobs

FIELD = '</script><img src=x onerror="document.title=1">$script'
VALUE = "<a href='x'>%{x}</a><!--"
KEY = "<b>pump</b>&amp;" + "w" * 150


def reports(values, keys=(), size=200, **options):
    found = []
    batches = (
        Batch(0, range(at, at + len(part)), part, keys=keys[at : at + size])
        for at in range(0, len(values), size)
        if (part := values[at : at + size])
    )
    cluster(batches, LabelSettings(**options), io.BytesIO(), found.append)
    return found


@cache
def hostile():
    """Markup in a field, a category and a key. That key's device drifts from record 3,000."""
    random, values, keys = np.random.default_rng(0), [], []
    for n in range(5000):
        key, is_hot = (KEY if n % 10 == 0 else f"pump-{n % 10}"), random.random() < 0.5
        reading = random.normal(20 + 60 * is_hot) + 12 * (key == KEY and n >= 3000)
        values.append(json.dumps({FIELD: reading, "mode": VALUE if is_hot else "idle"}).encode())
        keys.append(key.encode())
    return reports(values, keys, k=2, baseline="2000records")


def _with_gaps():
    rows = blobs(1000)[0].astype(object)
    rows[::3, 1] = None
    return as_objects(rows)


# Each is its values, k, and its number of features.
SHAPES = {
    "one feature": (lambda: as_arrays(around([[0], [30]], 600)), 2, 1),
    "one cluster": (lambda: as_arrays(around([[5, 5]], 600)), 1, 2),
    "one record": (lambda: [b"[1, 2, 3]"], 1, 3),
    "missing values": (_with_gaps, 4, 3),
    "100 clusters": (lambda: as_arrays(blobs(2000, k=100, d=5)[0]), 100, 5),
    "4,096 features": (lambda: as_arrays(blobs(60, k=3, d=4096)[0]), 3, 4096),
}


@cache
def shaped(name):
    make, k, _ = SHAPES[name]
    return reports(make(), k=k)
