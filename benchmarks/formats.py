"""The service on each message format, beside the loop that only copies."""

import json
from functools import partial

from benchmarks import data, service, shapes
from benchmarks.service import COPY_LOOP, SAMPLE
from benchmarks.topics import Backlog, Window
from tests.support.registry import FakeRegistry, Writer

MOST_RECORDS, MOST_BYTES, FEW_RECORDS = 2_000_000, 700_000_000, 1000
WINDOW = Window(warm_s=2, length_s=4)


def check_labelled(backlog, output):
    """Inputs change form here, and some are rejected, so only the labels are looked at."""
    labels = {
        dict(message.headers() or ()).get("streammeans.cluster")
        or json.loads(message.value())["cluster"]
        for message in backlog.sample(output, 0, SAMPLE)
    }
    assert len(labels) > 1


def measure(bench, work, values, k, per_message, options):
    def fill(records):
        backlog = Backlog(bench.brokers).fill(values, records // per_message)
        backlog.records *= per_message
        return backlog

    def ours(backlog):
        check = partial(check_labelled, backlog)
        return backlog.drain(lambda output: [*backlog.service(k, output), *options], WINDOW, check)

    size = sum(map(len, values)) // (len(values) * per_message)
    records = bench.size(min(MOST_RECORDS, MOST_BYTES // size), least=FEW_RECORDS)
    with fill(FEW_RECORDS) as few, fill(records) as many:
        ours(few)  # compiles

        def both():
            few_s = FEW_RECORDS / ours(few)["records/s from launch"]
            return ours(many) | {f"s from launch for {FEW_RECORDS:,}": few_s}

        work = f"{work}, {size} bytes"
        if per_message > 1:  # the copy loop would not split them
            return bench.alone(work, "records/s", both)
        copy = partial(many.drain, partial(many.peer, COPY_LOOP.command(), ()), WINDOW)
        return bench.duel(work, "records/s", both, COPY_LOOP.name, copy, target=None)


def rows(bench):
    # A schema is fetched only once, so a stand-in for the registry makes no difference.
    registry = bench.enter_context(FakeRegistry())
    readings = data.readings(60_000, service.FEATURES, service.K, bench.seed)
    vectors = data.embeddings(20_000, service.WIDE_FEATURES, service.WIDE_K, bench.seed)
    for kind, table, inputs, k in (
        ("Readings", shapes.READINGS, readings, service.K),
        ("Embeddings", shapes.EMBEDDINGS, vectors, service.WIDE_K),
    ):
        for name, shape in table.items():
            if bench.wants(work := f"{kind}: {name}"):
                values = shape.write(inputs, Writer(registry.url))
                extra = ("--schema-registry", registry.url) if shape.is_registered else ()
                yield measure(bench, work, values, k, shape.per_message, shape.options + extra)
