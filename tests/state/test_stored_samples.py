"""What a release has written opens whole in this one."""

import gzip
import json
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from processor.errors import UserError
from processor.formats.decoder import Decoder
from processor.formats.records import Batch
from processor.kafka.memory import Memory
from processor.model.recipe import Recipe
from processor.settings import ServiceSettings
from processor.state import checkpoint, chunks, model_file, requests
from tests.support.data import run_pipeline

FORMATS = range(1, 1 + max(checkpoint.FORMAT, model_file.FORMAT))
SAMPLES = [Path(__file__).with_name(f"format-{number}") for number in FORMATS]
KINDS = "devices draft episodes generation origin pin reference replaced request sample shard watch"


def next_records(folder):
    outputs = list(map(json.loads, (folder / "next-outputs.jsonl").read_text().splitlines()))
    return [json.dumps(output["input"]).encode() for output in outputs], outputs


@pytest.mark.parametrize("folder", SAMPLES)
def test_a_checkpoint_goes_on_as_the_service_that_wrote_it_did(folder):
    assembler = chunks.Assembler()
    for record in msgspec.msgpack.decode(
        gzip.decompress((folder / "state.msgpack.gz").read_bytes())
    ):
        assembler.add(*record)
    assert {name.partition("/")[0] for name in assembler.values} == set(KINDS.split())
    settings = ServiceSettings(brokers="b", input_topic="t", k=2, baseline="400records")
    topics = SimpleNamespace(source=None, input=SimpleNamespace(partitions=1))
    memory = Memory(settings, Decoder(settings.recipe), topics, owned={0})

    memory.adopt(assembler.values)

    stored, exported = (
        (folder / "model.json").read_text(),
        model_file.dumps(memory.model.snapshot()),
    )
    assert json.loads(stored)["clusters"] == json.loads(exported)["clusters"]
    assert [each.cause for each in requests.history(assembler.values).values()][-1] == "rollback"
    assert (memory.origin, memory.request) == ({0: 0}, None)
    drift = memory.views()[1]
    assert (drift.progress, drift.episodes[0].start.features[0]) == (1, "inlet.bar")
    assert memory.monitor.lookouts[0].devices is not None
    assert len(memory.model.sample.weighted(0)[0]) > 2000
    values, expected = next_records(folder)
    first = memory.model.shard(0).next_offset
    batch = Batch(0, range(first, first + len(values)), values)
    outputs = [
        json.loads(text) for result in memory.pipeline.process(batch) for text in result.outputs
    ]
    assert outputs == [each | {"distance": pytest.approx(each["distance"])} for each in expected]


@pytest.mark.parametrize("folder", SAMPLES)
def test_a_model_file_labels_as_the_service_that_wrote_it_did(folder):
    values, expected = next_records(folder)
    known = model_file.load(folder / "model.json").known()

    outputs, _ = run_pipeline(values, Recipe(k=2), known=known)

    assert outputs[0]["distance"] == pytest.approx(expected[0]["distance"])
    for name in ("cluster", "name"):
        assert [each.get(name) for each in outputs] == [each.get(name) for each in expected]


def test_a_newer_model_file_is_refused_by_name(tmp_path):
    (path := tmp_path / "m.json").write_text('{"format": 2, "clusters": "something else"}')
    with pytest.raises(UserError, match="format 2, and this streammeans reads up to 1"):
        model_file.load(path)
