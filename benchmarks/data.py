"""Inputs, all made from a seed."""

import gzip
import io

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet
from sklearn.metrics import pairwise_distances_argmin_min

from tests.support.data import as_objects

ROWS_AT_ONCE = 100_000


def names(width):
    return [f"x{column}" for column in range(width)]


def readings(n, width, k, seed, part=0):
    """Groups of unequal size and spread, whose edges overlap. Parts share their groups."""
    groups, random = np.random.default_rng(seed), np.random.default_rng([seed, part + 1])
    centres = groups.normal(50, max(1, 6 / np.sqrt(width)), (k, width))
    spreads = groups.uniform(0.7, 1.3, (k, 1))
    source = random.choice(k, n, p=groups.dirichlet(np.full(k, 5)))
    return (centres[source] + spreads[source] * random.normal(size=(n, width))).round(3)


def embeddings(n, width, k, seed):
    """Unit vectors like a text model's: a common direction, a decaying spectrum, and twice as
    many topics as clusters, of unequal size, each smaller than the scatter around it."""
    random = np.random.default_rng(seed)
    topics = random.standard_normal((2 * k, width), np.float32)
    source = random.choice(2 * k, n, p=random.dirichlet(np.full(2 * k, 2)))
    rows = random.standard_normal((n, width), np.float32)
    rows += 0.7 * topics[source]
    rows += 0.5 * random.standard_normal(width, np.float32)
    rows *= np.arange(10, width + 10, dtype=np.float32) ** -0.5
    rows = rows @ np.linalg.qr(random.standard_normal((width, width), np.float32)).Q
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def mean_cost(rows, centres):
    distances = pairwise_distances_argmin_min(rows.astype(float), np.array(centres, float))[1]
    return float((distances**2).mean())


def as_table(rows):
    return pa.table(list(np.ascontiguousarray(rows.T)), names(rows.shape[1]))


def as_csv(rows, has_header=True):
    """Each number has the fewest digits that its type needs."""
    out = io.BytesIO()
    csv.write_csv(as_table(rows), out, csv.WriteOptions(include_header=has_header))
    return out.getvalue()


def as_documents(rows):
    lines = as_csv(rows, has_header=False).splitlines()
    return [b'{"id":"doc-%d","embedding":[%b]}' % each for each in enumerate(lines)]


WRITERS = {
    "csv": lambda path, rows: path.write_bytes(as_csv(rows)),
    "csv.gz": lambda path, rows: path.write_bytes(gzip.compress(as_csv(rows), 1)),
    "jsonl": lambda path, rows: path.write_bytes(b"\n".join(as_objects(rows)) + b"\n"),
    "parquet": lambda path, rows: parquet.write_table(as_table(rows), path),
    "npy": np.save,
}


def write(folder, rows, suffix="csv"):
    path = folder / f"rows.{suffix}"
    WRITERS[suffix](path, rows)
    return path


def write_long_csv(path, size_bytes, width, k, seed):
    """Returns the number of rows."""
    count, step = 0, min(ROWS_AT_ONCE, size_bytes // 1000)
    with path.open("wb") as file:
        while file.tell() < size_bytes:
            file.write(as_csv(readings(step, width, k, seed, part=count), has_header=not count))
            count += step
    return count
