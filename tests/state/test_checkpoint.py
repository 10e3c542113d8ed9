import dataclasses

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processor.drift.monitor import Monitor
from processor.errors import UserError
from processor.formats.decoder import Decoder
from processor.model.model import Model
from processor.model.recipe import Recipe
from processor.opening import Opening
from processor.pipeline import Pipeline
from processor.state import checkpoint, chunks
from processor.state.sample_log import SampleLog
from tests.support.data import as_objects, batches, blobs

RECIPE = Recipe(k=4, features=("x2", "x0"), half_life="3000records")
DECODER = Decoder(RECIPE)


def process(batch, model):
    outputs = []
    for result in Pipeline(Monitor(model, "off"), DECODER).process(batch):
        outputs += result.outputs
        if model.is_review_due:
            model.review()
    return outputs


def warmed_up(batch):
    opening, model = Opening(RECIPE, DECODER), Model(RECIPE)
    opening.add(batch)
    opening.warm_up(model, opening.choose(is_final=True))
    return model


def test_a_model_that_is_restored_again_and_again_continues_bit_for_bit():
    rows = blobs(30_000)[0] + np.linspace(0, 60, 30_000)[:, None]
    stream = list(batches(as_objects(rows), size=50))
    steady, restored = warmed_up(stream[0]), warmed_up(stream[0])
    topic, sample_log = {}, SampleLog()

    for number, batch in enumerate(stream):
        assert process(batch, restored) == process(batch, steady)
        parts = {
            checkpoint.generation_name(restored.generation): restored.generation,
            checkpoint.shard_name(0): restored.shard(0),
            **sample_log.news(restored.sample, 0, restored.shard(0).records),
        }
        topic |= {name: checkpoint.encode(part, "in") for name, part in parts.items()}
        if number % 37 == 0:
            restored, sample_log = Model(RECIPE), SampleLog()
            restored.adopt(*checkpoint.decode(topic, "in"))

    assert restored.generation.number > 5
    assert restored.generation.recipe == RECIPE


def test_the_newest_of_the_last_twenty_generations_wins():
    first = warmed_up(next(batches([b'{"x0":1,"x2":2}']))).generation
    generations = [dataclasses.replace(first, number=number) for number in range(1, 46)]
    values = {checkpoint.generation_name(g): checkpoint.encode(g, "in") for g in generations}
    assert len(values) == 20
    assert checkpoint.decode(values, "in")[0].number == 45


def test_a_newer_format_is_refused_by_name():
    with pytest.raises(UserError, match="format 2"):
        checkpoint.decode({"shard/0": msgspec.msgpack.encode({"format": 2})}, "in")


@given(st.lists(st.binary(min_size=1, max_size=40), min_size=1, max_size=5), st.data())
def test_the_last_value_comes_back_whole_whatever_compaction_has_removed(versions, data):
    log = [record for value in versions for record in chunks.split("shard/0", value, 7)]
    assembler = chunks.Assembler()
    for index, (key, value) in enumerate(log):
        is_superseded = any(later == key for later, _ in log[index + 1 :])
        if not (is_superseded and data.draw(st.booleans())):
            assembler.add(key, value)
    assert not assembler.unfinished
    assert assembler.values == {"shard/0": versions[-1]}


def test_half_a_value_is_never_used():
    assembler = chunks.Assembler()
    for record in [*chunks.split("a", b"old value", 5), next(chunks.split("a", b"new value", 5))]:
        assembler.add(*record)
    assert assembler.unfinished == ["a"]
    assert assembler.values == {"a": b"old value"}


def test_damage_and_foreign_records_are_named(caplog):
    [(key, value)] = chunks.split("a", b"value", 100)
    with pytest.raises(UserError, match="damaged"):
        chunks.Assembler().add(key, value[:-1] + b"!")
    (assembler := chunks.Assembler()).add(b"stray", b"record")
    assert (assembler.values, assembler.unfinished) == ({}, [])
    assert "no checkpoint: b'stray'" in caplog.text
