from functools import cache

import pytest

from processor.model.recipe import Recipe
from tests.support.data import run_pipeline, same_grouping
from tests.support.shapes import SHAPES, readings

STREAM = readings(3000)


def labelled(shape):
    return run_pipeline(SHAPES[shape].write(STREAM), Recipe())


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_clustered_right_with_no_option(shape):
    outputs, snapshot = labelled(shape)

    assert list(snapshot.generation.layout.field_names) == SHAPES[shape].features
    assert same_grouping([output["cluster"] for output in outputs], [r.regime for r in STREAM])
    if SHAPES[shape].is_temp_and_rpm:
        for name in ("cluster", "distance"):
            assert [o[name] for o in outputs] == [o[name] for o in labelled_flat()]


@cache
def labelled_flat():
    return labelled("flat")[0]
