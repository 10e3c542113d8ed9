"""Imports, without a broker."""

import msgspec
import numpy as np

from processor.features.layout import flat_layout
from processor.model.generation import Receipt
from processor.model.steering import Import, Rename, Request
from processor.state.model_file import ModelFile
from tests.support.data import Stream, around


def obey(stream, action):
    stream.model.obey(Request(Receipt(), action))


def imported(stream, centroids, features=("0", "1")):
    clusters = [{"id": n, "centroid": at, "count": 9} for n, at in enumerate(centroids)]
    document = msgspec.convert({"format": 1, "features": features, "clusters": clusters}, ModelFile)
    obey(stream, Import(document.known().read_as(stream.model.current.layout)))
    return stream.model.current


def test_a_file_without_spreads_flags_no_outliers_and_lends_no_id_to_a_far_cluster():
    rows = around([[0, 0], [40, 40]], 2000)
    stream = Stream(rows, k=2, scale="none")
    imported(stream, [[0, 0], [40, 40]])

    assert not stream.feed(rows)[2].any()
    low = stream.id_at([0, 0])
    assert imported(stream, [[0, 0], [900, 900]]).ids.tolist() == [low, 2]


def test_a_constant_feature_in_common_passes_on_no_id_or_name():
    rows = np.column_stack([around([[0, 0], [40, 40]], 500), np.ones(500)])
    stream = Stream(rows, k=2)
    stream.model.latest = None
    stream.model.warm_up(rows, flat_layout(["a", "b", "volts"]), {})
    obey(stream, Rename({0: "idle"}))

    generation = imported(stream, [[1, 5], [1, 70]], features=["volts", "c"])

    assert (generation.ids.tolist(), generation.names) == ([2, 3], {0: "idle"})
