"""Made-up streams, and the pipeline run over them in memory."""

import io
import json
from dataclasses import asdict

import numpy as np

from processor.features.layout import array_layout
from processor.files.cluster import cluster
from processor.formats.records import Batch
from processor.model.model import Model
from processor.model.recipe import Recipe
from processor.settings import LabelSettings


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


def run_pipeline(values, recipe, batch_size=1000, known=None, events=None, **options):
    out, events = io.BytesIO(), [] if events is None else events
    settings = LabelSettings(**asdict(recipe) | {"k": recipe.k or "auto"}, **options)

    def observe(report):
        events.extend(report.commit.tally.events)

    snapshot = cluster(batches(values, batch_size), settings, out, observe, known)
    # An input may have line breaks of its own.
    return json.loads(b"[%s]" % out.getvalue().replace(b'}\n{"cluster"', b'},{"cluster"')), snapshot


class Stream:
    """A model that is fed arrays, and the events that it has announced."""

    def __init__(self, opening, **options):
        self.model = Model(Recipe(**{"half_life": "off", **options}))
        self.events = self.model.warm_up(opening, array_layout(opening.shape[1]), {})

    def feed(self, rows, times_s=None, partition=0):
        """Return the rows' ids, distances and outlier flags."""
        model, parts, done = self.model, [], 0
        times_s = np.full(len(rows), np.nan) if times_s is None else times_s
        while done < len(rows):
            part = rows[done : done + 8192]
            learned = model.learn(partition, part, times_s[done:].item)
            parts.append((learned.ids, learned.distances, learned.outliers))
            done += len(learned.ids)
            if model.is_review_due:
                self.events += model.review()
        return [np.concatenate(column) for column in zip(*parts, strict=True)]

    @property
    def centroids(self):
        return self.model.snapshot().centroids

    def id_at(self, point):
        snapshot = self.model.snapshot()
        return snapshot.ids[np.linalg.norm(snapshot.centroids - point, axis=1).argmin()]


def around(centres, n, seed=0):
    random = np.random.default_rng(seed)
    centres = np.array(centres, float)
    return random.normal(centres[random.integers(len(centres), size=n)])


def cost_of(rows, centroids):
    return np.min([((rows - centroid) ** 2).sum(axis=1) for centroid in centroids], axis=0).sum()


def same_grouping(labels, truth):
    return len(set(zip(labels, truth, strict=True))) == len(set(labels)) == len(set(truth))
