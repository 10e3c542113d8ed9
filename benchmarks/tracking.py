"""Changing streams: cost on the recent window over that of batch k-means refitted on it.

Usage: python -m benchmarks.tracking [WINDOW]
The window is in half-lives: by default three, which is what the model remembers. Clusters appear
or vanish every ten.
"""

import sys

import numpy as np
from sklearn.cluster import KMeans

from processor import OnlineKMeans

HALF_LIFE = 2000
PHASE, PHASES = 10 * HALF_LIFE, 6
SEEDS = 3
SHAPES = ((2, 6), (8, 10), (32, 16))  # features, k
CHANGES = ("move", "appear", "vanish", "appear and vanish", "move, appear and vanish")


def stream(changes, width, k, random):
    """Round clusters of unit spread. A moving one covers 30 of those over the stream."""
    time = np.arange(PHASE * PHASES)
    phase = time // PHASE
    first = phase if "vanish" in changes else 0
    if "appear" in changes:
        count = k if "vanish" in changes else k - (PHASES - 1) + phase
    else:
        count = k - first
    source = first + (random.random(len(time)) * count).astype(int)
    homes = random.uniform(-25, 25, (k + PHASES, width))
    headings = random.normal(size=homes.shape) * ("move" in changes) * 30 / np.sqrt(width)
    return random.normal(homes[source] + headings[source] * time[:, None] / len(time))


def ratios(rows, k, seed, window):
    """Yield the half-lives since the last change of phase, and the ratio then."""
    model = OnlineKMeans(k, scale="none", half_life=HALF_LIFE, random_state=seed)
    for end in range(HALF_LIFE, len(rows) + 1, HALF_LIFE):
        model.partial_fit(rows[end - HALF_LIFE : end])
        if end >= window * HALF_LIFE:
            recent = rows[end - window * HALF_LIFE : end]
            batch_cost = KMeans(k, n_init=10, random_state=seed).fit(recent).inertia_
            yield (end - 1) % PHASE // HALF_LIFE + 1, model.cost(recent) / batch_cost


def main(window=3):
    print("| Clusters | Median | Mean | Worst | Worst, 4 or more half-lives after a change |")
    print("|---|---|---|---|---|")
    for changes in CHANGES:
        since, found = np.array(
            [
                result
                for width, k in SHAPES
                for seed in range(SEEDS)
                for result in ratios(
                    stream(changes, width, k, np.random.default_rng(seed)), k, seed, window
                )
            ]
        ).T
        figures = np.median(found), found.mean(), found.max(), found[since >= 4].max()
        print(f"| {changes} |", " | ".join(f"{figure:.3f}" for figure in figures), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
