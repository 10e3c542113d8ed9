"""False episodes on steady streams, and how soon and how well drifts are reported."""

import argparse
from pathlib import Path

import numpy as np

from tests.support.drift import Watched, cycles, noise, regimes

BASELINE, ONSET, AFTER = 5000, 20_000, 20_000
KINDS = ("independent", "persistent", "heavy")
FLEET = 300


def steady_regimes(kind, d, dwell):
    def run(n, seed):
        rows = sum(regimes(kind, n + BASELINE, d, dwell=dwell, seed=seed))
        return Watched(rows[:BASELINE]).feed(rows)

    return run


def steady_cycles(period_s):
    def run(n, seed):
        rows, times_s = cycles(n + 7 * 86_400 // period_s, period_s, seed=seed)
        return Watched(rows[:8192], "7d", half_life="off").feed(rows, times_s)

    return run


def steady_backlog(n, seed):
    parts = [
        100 * p + sum(regimes("persistent", n // 4 + BASELINE, k=2, seed=seed + p))
        for p in range(4)
    ]
    watched = Watched(np.vstack([part[:2048] for part in parts]), partitions=4)
    for partition, part in enumerate(parts):
        watched.feed(part, partition=partition)
    return watched


def fleet(kind, n, seed, size=FLEET):
    """Devices report in turn, and each has noise of its own."""
    n -= n % size
    centres, _ = regimes(kind, n, seed=seed)
    own = noise(kind, n // size, size * 6, np.random.default_rng(seed)).reshape(n, 6)
    return centres + own, [b"d%d" % (at % size) for at in range(n)]


def steady_fleet(kind, size=FLEET):
    def run(n, seed):
        rows, devices = fleet(kind, n + BASELINE, seed, size)
        return Watched(rows[:BASELINE]).feed(rows, devices=devices)

    return run


STEADY = {
    **{f"{kind}, 6 features": steady_regimes(kind, 6, 1) for kind in KINDS},
    **{f"{kind}, 16 features, regimes of 100": steady_regimes(kind, 16, 100) for kind in KINDS},
    **{f"cycles, a record every {s} s": steady_cycles(s) for s in (1, 10, 60, 900)},
    "backlog of 4 unlike partitions": steady_backlog,
    **{f"{kind}, {FLEET} devices": steady_fleet(kind) for kind in KINDS},
    **{f"persistent, {size} devices": steady_fleet("persistent", size) for size in (5, 40)},
}


def drifted(change, kind, seed):
    """Returns the watch, and whether an event blames the right thing."""
    centres, scatter = regimes(kind, ONSET + AFTER, seed=seed)
    feature, devices = seed % 6, None
    if change == "shift":
        centres[ONSET:, feature] += 4
    elif change == "doubled noise":
        scatter[ONSET:, feature] *= 2
    elif change == "doubled noise everywhere":
        scatter[ONSET:] *= 2
    elif change == "ramp":
        centres[ONSET:, feature] += np.linspace(0, 4, AFTER)
    elif change.startswith("new cluster"):
        place, every = np.array([70.0, -10, 30, 70, 0, 20]), 10 if "10%" in change else 50
        centres[ONSET::every] = place
    rows = centres + scatter
    if change == "one device":
        rows, devices = fleet(kind, ONSET + 200 * FLEET, seed)
        rows[ONSET - ONSET % FLEET + FLEET + 7 :: FLEET, feature] += 4
    watched = Watched(rows[:BASELINE]).feed(rows, devices=devices)
    if change.startswith("new cluster"):
        return watched, lambda event: event.clusters[0] == watched.id_at(place)
    if change == "one device":
        return watched, lambda event: (event.devices, event.features[0]) == (["d7"], str(feature))
    return watched, lambda event: "everywhere" in change or event.features[0] == str(feature)


CHANGES = (
    "shift",
    "doubled noise",
    "doubled noise everywhere",
    "new cluster, 10%",
    "new cluster, 2%",
    "ramp",
    "one device",
)


def report_changes(seeds, only):
    for change in (change for change in CHANGES if only in change):
        for kind in KINDS:
            delays, once, right = [], 0, 0
            for seed in seeds:
                watched, is_right = drifted(change, kind, seed)
                once += len(watched.starts) == 1
                right += bool(watched.starts and is_right(watched.starts[0]))
                delays.append(watched.starts[0].records - ONSET if watched.starts else np.inf)
            delays = np.array(delays) / (FLEET if change == "one device" else 1)
            print(
                f"{change:25} {kind:12} once {once}, blamed rightly {right} of {len(seeds)}; "
                f"after {np.median(delays):.0f} records ({min(delays):.0f} to {max(delays):.0f})",
                flush=True,
            )


def report_plant(folder):
    """Tennessee Eastman: the normal run is the baseline, and each fault starts at row 160."""
    normal = np.loadtxt(folder / "d00_te.dat")
    for path in sorted(folder.glob("d*_te.dat"))[1:]:
        rows = np.vstack([normal, np.loadtxt(path)])
        starts = Watched(normal, f"{len(normal)}records").feed(rows).starts
        print(path.name, [(e.records - len(normal) - 160, e.features) for e in starts])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["steady", "changes", "plant"])
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 5], metavar=("FIRST", "STOP"))
    parser.add_argument("--only", default="", help="just the cases whose names have this text")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--data", type=Path, help="the folder of d00_te.dat and its faults")
    arguments = parser.parse_args()
    seeds = range(*arguments.seeds)
    if arguments.part == "steady":
        for name, run in ((name, run) for name, run in STEADY.items() if arguments.only in name):
            found = [run(arguments.records, seed).starts for seed in seeds]
            signals = sorted({event.signal for starts in found for event in starts})
            print(f"{name:42} {list(map(len, found))} {' '.join(signals)}", flush=True)
    elif arguments.part == "changes":
        report_changes(seeds, arguments.only)
    else:
        report_plant(arguments.data)


if __name__ == "__main__":
    main()
