"""`fit`, `elbow` and `processor.KMeans` beside scikit-learn's KMeans, with no scaling."""

import json
import re
from functools import partial
from statistics import geometric_mean

import numpy as np
from sklearn import cluster

import processor
from benchmarks import data
from benchmarks.calls import isolated, timing
from benchmarks.peers import commands, sklearn_batch
from benchmarks.processes import time_command
from tests.support.kafka import COMMAND

# Rows, features and k.
SHAPES = {"small": (5000, 4, 8), "long": (200_000, 8, 8), "wide": (10_000, 256, 12)}
ELBOW_BEYOND_K = 4
AGAINST, TARGET = "KMeans(n_init=10)", 2


def fit_in_memory(is_ours, path, k, seed):
    kind = processor.KMeans if is_ours else partial(cluster.KMeans, n_init=10)
    rows = np.load(path)
    if not is_ours:
        sklearn_batch.limit_threads(rows)
    kind(k, random_state=seed + 1).fit(data.readings(1000, rows.shape[1], k, seed + 1))
    with timing(len(rows)) as sample:
        model = kind(k, random_state=seed).fit(rows)
    return sample | {"cost": data.mean_cost(rows, model.cluster_centers_)}


def fit_command(command, rows, model_path):
    sample = time_command([*command, "--save-model", model_path], len(rows))
    model = json.loads(model_path.read_text())
    columns = [model["features"].index(name) for name in data.names(rows.shape[1])]
    centres = np.array([each["centroid"] for each in model["clusters"]])[:, columns]
    return sample | {"cost": data.mean_cost(rows, centres)}


def curve_command(command, ks, records, out):
    """For a command that prints lines of k and WCSS. On many rows, `elbow` only estimates it."""
    sample = time_command(command, records, out)
    curve = dict(re.findall(r"^\s*(\d+)\s+(\d\S*)", out.read_text(), re.MULTILINE))
    name = "cost" if len(ks) == 1 else "stated cost, geometric mean over k"
    return sample | {name: geometric_mean(float(curve[str(k)]) for k in ks) / records}


def contenders(bench, rows, k):
    """Ours and theirs, for each interface."""
    csv, npy = (data.write(bench.folder, rows, suffix) for suffix in ("csv", "npy"))
    out, ks = bench.folder / "out", range(1, k + ELBOW_BEYOND_K + 1)
    options = [csv, "--scale", "none", "--seed", bench.seed]
    peer = [*commands.python("sklearn_batch"), csv, bench.seed]
    curve = partial(curve_command, records=len(rows), out=out)
    return {
        "KMeans.fit": [
            partial(isolated, fit_in_memory, o, npy, k, bench.seed) for o in (True, False)
        ],
        "fit command": [
            partial(fit_command, [COMMAND, "fit", *options, "--k", k], rows, out),
            partial(curve, [*peer, k], [k]),
        ],
        "elbow command": [
            partial(curve, [COMMAND, "elbow", *options, "--max-k", ks[-1]], ks),
            partial(curve, [*peer, *ks], ks),
        ],
    }


def rows(bench):
    compiled = set()
    for shape, (count, width, k) in SHAPES.items():
        count = bench.size(count, least=1000)
        made = contenders(bench, data.readings(count, width, k, bench.seed), k)
        for interface, (ours, theirs) in made.items():
            work = f"{interface}, {shape}: {count:,} rows, {width} features, k={k}"
            if bench.wants(work):
                if interface not in compiled:
                    ours()
                    compiled.add(interface)
                yield bench.duel(work, "s", ours, AGAINST, theirs, TARGET)
