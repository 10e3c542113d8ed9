"""The map: recent records, the centroids, and where these have been."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from processor.arrays import Floats, Ints
from processor.drift.explain import MAX_NAME_BYTES
from processor.drift.recent import Stretch, joined
from processor.model.model import Snapshot
from processor.model.space import Space
from processor.observe.page.history import Track
from processor.observe.page.plane import Plane

MAX_DOTS = 1500
MAX_TRAIL_POINTS = 10_000


class Dots(NamedTuple):
    rows: Floats  # a missing value is that of the row's centroid
    ids: Ints  # of the clusters that are nearest now
    devices: list[str]

    @classmethod
    def of(cls, recent: list[Stretch], model: Snapshot) -> "Dots":
        if not recent:
            return cls(model.centroids[:0], model.ids[:0], [])
        rows, devices = joined(recent)
        # Not every nth, which could be the same few devices each time.
        chosen = np.sort(np.random.default_rng(0).permutation(len(rows))[:MAX_DOTS])
        rows, generation = rows[chosen], model.generation
        space = Space.near(model.centroids, generation.scale, generation.recipe.order)
        labels = space.points(rows).assign(space.inward(model.centroids))[0]
        return cls(
            np.where(np.isnan(rows), model.centroids[labels], rows),
            model.ids[labels],
            [
                (devices[at] or b"")[:MAX_NAME_BYTES].decode(errors="backslashreplace")
                for at in chosen
            ],
        )


def scatter(
    plane: Plane, model: Snapshot, dots: Dots, footprints: Track[tuple[Ints, Floats]]
) -> dict[str, Any]:
    places = plane.flatten(dots.rows)
    if len(plane.origin) == 1:  # a line of dots would hide how many there are
        places[:, 1] = np.random.default_rng(0).uniform(-1, 1, len(places))
    stride = 1 + len(footprints.marks) * len(model.ids) // MAX_TRAIL_POINTS
    steps = [*(step for _, step in footprints.marks[::stride]), (model.ids, model.centroids)]
    trails = defaultdict(list)
    for ids, centroids in steps:
        for id_, place in zip(ids.tolist(), plane.flatten(centroids).tolist(), strict=True):
            trails[id_].append(place)
    return {
        "number": plane.number,
        "titles": plane.titles,
        "features": len(plane.origin),
        "isInRealUnits": plane.is_in_real_units,
        "dots": {"places": places.tolist(), "ids": dots.ids.tolist(), "devices": dots.devices},
        # Each ends at its centroid.
        "trails": [{"id": id_, "places": trails[id_]} for id_ in sorted(model.ids.tolist())],
    }
