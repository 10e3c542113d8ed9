"""The decoder's quick ways beside its careful one."""

import json
import random

import numpy as np

from processor.formats.decoder import Decoder
from processor.formats.records import Batch, Records


class CarefulDecoder(Decoder):
    def _transcribed(self, *_):
        return Records.none(), []


class QuickDecoder(Decoder):
    def _with_care(self, *_):
        return Records.none(), []


def damaged(text, count, alphabet):
    draws = random.Random(0)
    for _ in range(count):
        copy = text
        for _ in range(draws.randint(0, 2)):
            at, piece = (
                draws.randrange(len(copy) + 1),
                bytes(draws.sample(alphabet, draws.randint(0, 1))),
            )
            copy = copy[:at] + piece + copy[at + draws.randint(0, 1) :]
        yield copy


def outcomes(decoder, values, layout):
    """By message and index: the reason for a rejection, or the row and the output's input."""
    records, _, rejected = decoder.decode(Batch(0, range(len(values)), values), layout)
    places = zip(records.positions.tolist(), records.indexes.tolist(), strict=True)
    rows = np.nan_to_num(records.rows, nan=-1).tolist()
    read = zip(rows, map(json.loads, records.inputs), strict=True)
    return {each[:2]: each.rejection for each in rejected} | dict(zip(places, read, strict=True))


def assert_read_alike(values, layout, wishes, registry=None):
    careful = outcomes(CarefulDecoder(wishes, registry=registry), values, layout)
    quick = outcomes(QuickDecoder(wishes, registry=registry), values, layout)
    assert len(quick) > len(careful) / 3
    differing = [at for at in quick if quick[at] != careful.get(at)]
    assert [(values[at[0]], quick[at], careful.get(at)) for at in differing[:5]] == []
    assert outcomes(Decoder(wishes, registry=registry), values, layout) == careful
