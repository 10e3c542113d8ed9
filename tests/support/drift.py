"""Steady streams of several kinds, and the drift monitor run over arrays."""

import numpy as np
from scipy.signal import lfilter

from processor.drift.lookout import Passing
from processor.drift.monitor import Monitor
from processor.features.layout import array_layout
from processor.model.model import Model
from processor.model.recipe import Recipe

DAY_S, START_S = 86_400, 1_767_225_600


def noise(kind, n, d, random):
    """With a standard deviation of 1."""
    if kind == "heavy":
        return random.standard_t(3, (n, d)) / np.sqrt(3)
    white = random.normal(size=(n + 200, d))
    if kind == "persistent":
        return lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], white, axis=0)[200:]
    return white[200:]


def regimes(kind, n, d=6, k=5, dwell=1, seed=0):
    """Each row's centre, and its noise. A regime lasts `dwell` records on average."""
    random = np.random.default_rng(seed)
    centres = random.permuted(np.tile(np.arange(k) * 15.0, (d, 1)), axis=1).T
    visits = np.cumsum(random.random(n) < 1 / dwell)
    return centres[random.integers(k, size=n + 1)[visits]], noise(kind, n, d, random)


def cycles(n, period_s, d=6, seed=0):
    """Rows that follow the time of day and are lower at weekends, and their times."""
    random = np.random.default_rng(seed)
    days = np.arange(n) * period_s / DAY_S
    daily = np.sin(2 * np.pi * (days[:, None] + random.random(d))) * random.uniform(1, 20, d)
    weekly = (days[:, None] % 7 >= 5) * random.uniform(-20, 20, d)
    return daily + weekly + noise("independent", n, d, random), START_S + days * DAY_S


class Watched:
    """A model and its monitor, and the drift events so far."""

    def __init__(self, opening, baseline="5000records", partitions=1, **options):
        self.model, self.events = Model(Recipe(**options)), []
        self.model.warm_up(opening, array_layout(opening.shape[1]), {})
        self.monitor = Monitor(self.model, baseline, partitions)

    def feed(self, rows, times_s=None, devices=None, partition=0, batch=1000):
        model, done = self.model, 0
        times_s = np.full(len(rows), np.nan) if times_s is None else times_s
        devices = [None] * len(rows) if devices is None else devices
        origin = model.records
        while done < len(rows):
            learned = model.learn(partition, rows[done : done + batch], times_s[done:].item)
            span = slice(done, done + len(learned.ids))
            passing = Passing(
                rows[span], devices[span], origin + done, lambda n: times_s.item(n - origin)
            )
            self.monitor.observe(partition, passing)
            done = span.stop
            if model.is_review_due:
                model.review()
            self.events += self.monitor.tend([partition])
        return self

    @property
    def starts(self):
        return [event for event in self.events if event.event == "drift_started"]

    def id_at(self, point):
        ids, centroids = self.model.clusters()
        return ids[np.linalg.norm(centroids - point, axis=1).argmin()]
