"""One pass beside batch k-means: final cost over that of scikit-learn's KMeans(n_init=10).

Usage: python -m benchmarks.quality SETS.npz NAME=K [NAME=K ...]
Each set is taken in its own order and shuffled, with no scaling or forgetting.
"""

import argparse
import statistics

import numpy as np
from river import cluster as river
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin_min

from processor import OnlineKMeans
from processor.model.recipe import Recipe
from tests.support.data import as_arrays, run_pipeline

RIVER_STEPS = (0.01, 0.1, 0.5)


def cost(rows, centres):
    return (pairwise_distances_argmin_min(rows, centres)[1] ** 2).sum()


def pipeline(rows, k, seed):
    recipe = Recipe(k, scale="none", half_life="off", seed=seed)
    return run_pipeline(as_arrays(rows), recipe, baseline="off")[1].centroids


def estimator(rows, k, seed):
    return OnlineKMeans(k, scale="none", random_state=seed).fit(rows).cluster_centers_


def textbook(rows, k, _):
    return OnlineKMeans(k, algorithm="textbook").fit(rows).cluster_centers_


def mini_batch(rows, k, seed):
    model = MiniBatchKMeans(k, random_state=seed)
    for start in range(0, len(rows), 1024):
        model.partial_fit(rows[start : start + 1024])
    return model.cluster_centers_


def river_at_its_best(rows, k, seed):
    """The best of a few step sizes, chosen with hindsight."""
    records, found = [dict(enumerate(row)) for row in rows.tolist()], []
    for step in RIVER_STEPS:
        model = river.KMeans(k, halflife=step, seed=seed)
        for record in records:
            model.learn_one(record)
        found.append([[c[f] for f in range(rows.shape[1])] for c in model.centers.values()])
    return min(found, key=lambda centres: cost(rows, centres))


CONTENDERS = {
    "service": pipeline,
    "OnlineKMeans": estimator,
    "MiniBatchKMeans": mini_batch,
    "River": river_at_its_best,
    "textbook": textbook,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=np.load)
    parser.add_argument("sets", nargs="+", metavar="NAME=K")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    arguments = parser.parse_args()
    contenders = {name: CONTENDERS[name] for name in arguments.only}

    print("Worst ratio over the seeds, in order / shuffled\n")
    print("| Set | k |", " | ".join(contenders), "|\n|" + "---|" * (2 + len(contenders)))
    everything = {name: [] for name in contenders}
    for name, k in ((name, int(k)) for name, k in (each.split("=") for each in arguments.sets)):
        rows = arguments.archive[name].astype(float)
        ratios = {contender: ([], []) for contender in contenders}
        for seed in range(arguments.seeds):
            batch_cost = KMeans(k, n_init=10, random_state=seed).fit(rows).inertia_
            streams = (rows, np.random.default_rng(seed).permutation(rows))
            for contender, run in contenders.items():
                for stream, results in zip(streams, ratios[contender], strict=True):
                    results.append(cost(rows, run(stream, k, seed)) / batch_cost)
                    everything[contender].append(results[-1])
        cells = (
            f"{max(ordered):.3f} / {max(shuffled):.3f}" for ordered, shuffled in ratios.values()
        )
        print(f"| {name} | {k} |", " | ".join(cells), "|", flush=True)
    for label, summarise in (("Geometric mean", statistics.geometric_mean), ("Worst", max)):
        print(f"| {label} | |", " | ".join(f"{summarise(r):.3f}" for r in everything.values()), "|")


if __name__ == "__main__":
    main()
