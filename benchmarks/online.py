"""`OnlineKMeans.partial_fit` beside MiniBatchKMeans and River, over a whole stream."""

import time
from functools import partial

import numpy as np
import sklearn
from sklearn.cluster import MiniBatchKMeans
from threadpoolctl import threadpool_limits

from benchmarks import data
from benchmarks.calls import isolated, timing
from benchmarks.peers.mini_batch import UNCHECKED
from processor import OnlineKMeans

BATCH, HELD_OUT = 1024, 4096
LIMIT_S = 15  # a stream that takes longer is cut short, and marked so
WARM_UP_K = 16  # enough to load the kernels
# Features, k and rows.
NARROW = ((2, 8, 2_000_000), (8, 16, 2_000_000), (16, 32, 1_000_000), (32, 32, 1_000_000))
WIDE = ((128, 256, 200_000), (384, 256, 100_000), (1536, 256, 30_000))
SINGLE = ((4, 8, 500_000), (16, 32, 100_000))  # a few seconds for River


def in_batches(rows):
    return np.split(rows, len(rows) // BATCH)


class Ours:
    def __init__(self, k, seed):
        self.model = OnlineKMeans(k, random_state=seed)
        self.learn = self.model.partial_fit

    @staticmethod
    def calls(batch):
        """The argument of each call that a batch takes."""
        return [batch]

    @classmethod
    def warm_up(cls, k, rows):
        learn = cls(min(k, WARM_UP_K), 0).learn
        for batch in in_batches(rows):
            for each in cls.calls(batch):
                learn(each)

    def centres(self):
        return self.model.cluster_centers_


class OursByVector(Ours):
    calls = staticmethod(list)


class MiniBatch(Ours):
    """It computes `labels_` and `inertia_`, as ours does."""

    def __init__(self, k, seed):
        self.model = MiniBatchKMeans(k, batch_size=BATCH, random_state=seed)
        self.learn = self.model.partial_fit

    @classmethod
    def warm_up(cls, k, rows):
        """Also settles on one thread or all, whichever is quicker for this shape."""
        sklearn.set_config(**UNCHECKED)
        learn = cls(k, 0).learn
        learn(rows[:BATCH])

        def seconds_with(threads):
            with threadpool_limits(threads):
                started = time.perf_counter()
                for _ in range(10):
                    learn(rows[-BATCH:])
                return time.perf_counter() - started

        threadpool_limits(min([1, None, 1, None], key=seconds_with))


class River(Ours):
    def __init__(self, k, seed):
        from river.cluster import KMeans  # the other contenders do without the `bench` extra

        self.model = KMeans(k, halflife=0.05, mu=50, sigma=2, seed=seed)  # as data.readings are
        self.learn = self.model.learn_one

    @staticmethod
    def calls(batch):
        names = data.names(batch.shape[1])
        return [dict(zip(names, row, strict=True)) for row in batch.tolist()]

    def centres(self):
        centres = self.model.centers.values()
        return [[centre[name] for name in data.names(len(centre))] for centre in centres]


def stream(contender, path, k, seed):
    """A sample in rows a second. Of the file, the last rows are held out."""
    rows, held_out = np.split(np.load(path), [-HELD_OUT])
    contender.warm_up(k, held_out)
    learner = contender(k, seed)
    learn, batches = learner.learn, list(map(contender.calls, in_batches(rows)))
    with timing(len(rows)) as sample:
        marks_s = [time.perf_counter()]
        for calls in batches:
            for each in calls:
                learn(each)
            learner.centres()  # ours holds single vectors back until it is asked
            marks_s.append(time.perf_counter())
            if marks_s[-1] - marks_s[0] > LIMIT_S:
                break
    done = len(marks_s) - 1
    if done < len(batches):
        sample["out of time after rows"] = done * BATCH
    return sample | {
        "value": done * BATCH / sample["value"],
        "cpu_s": sample["cpu_s"] * len(batches) / done,
        "second half, rows/s": (done - done // 2) * BATCH / (marks_s[-1] - marks_s[done // 2]),
        "median batch, rows/s": BATCH / np.median(np.diff(marks_s)),
        "held-out cost": data.mean_cost(held_out, learner.centres()),
    }


def rows(bench):
    batches = (f"batches of {BATCH:,}", Ours, "MiniBatchKMeans", MiniBatch)
    vectors = ("one vector a call", OursByVector, "River's learn_one", River)
    cases = [
        *((batches, shape, data.readings, "float64", 5) for shape in NARROW),
        *((batches, s, data.embeddings, t, 2) for s in WIDE for t in ("float32", "float64")),
        *((vectors, shape, data.readings, "float64", 5) for shape in SINGLE),
    ]
    for (style, ours, against, theirs), (width, k, count), make, dtype, target in cases:
        work = f"partial_fit, {style}, {width} {dtype} features, k={k}"
        if bench.wants(work):
            count = bench.size(count, least=2 * BATCH) // BATCH * BATCH + HELD_OUT
            path = data.write(bench.folder, make(count, width, k, bench.seed).astype(dtype), "npy")
            ours, theirs = (
                partial(isolated, stream, c, path, k, bench.seed) for c in (ours, theirs)
            )
            yield bench.duel(work, "rows/s", ours, against, theirs, target)
