"""Make a generation from the first rows of a stream."""

import numpy as np

from processor.arrays import Floats, Ints
from processor.features.layout import Layout
from processor.features.scale import measure_scale
from processor.model.batch import assign, lloyd, seed_centres
from processor.model.generation import Generation
from processor.model.recipe import Recipe

# In units of the root mean square distance from a row to its centroid.
OUTLIER_DISTANCE = 4.0


def warm_up(
    rows: Floats, layout: Layout, recipe: Recipe, previous: Generation | None, provisional: bool
) -> Generation:
    scale = measure_scale(rows) if recipe.scale == "auto" else np.ones(rows.shape[1])
    scaled = (rows - rows[0]) / scale
    random = np.random.default_rng(recipe.seed)
    centres = lloyd(scaled, seed_centres(scaled, recipe.k, random))
    labels, costs = assign(scaled, centres)

    ids = np.full(len(centres), -1)
    if previous and previous.layout == layout:
        ids = _inherit_ids(centres, (previous.centroids - rows[0]) / scale, previous.ids)
    first_free_id = previous.next_id if previous else 0
    born = np.flatnonzero(ids < 0)
    ids[born] = first_free_id + np.arange(len(born))

    return Generation(
        number=previous.number + 1 if previous else 1,
        recipe=recipe,
        layout=layout,
        scale=scale,
        ids=ids,
        centroids=rows[0] + centres * scale,
        weights=np.bincount(labels, minlength=len(centres)).astype(float),
        next_id=first_free_id + len(born),
        outlier_distance=OUTLIER_DISTANCE * float(np.sqrt(costs.mean())) or np.inf,
        provisional=provisional,
    )


def _inherit_ids(new: Floats, old: Floats, old_ids: Ints) -> Ints:
    """An id passes between centres that are each other's nearest; the others get -1."""
    nearest_old, nearest_new = assign(new, old)[0], assign(old, new)[0]
    mutual = nearest_new[nearest_old] == np.arange(len(new))
    return np.where(mutual, old_ids[nearest_old], -1)
