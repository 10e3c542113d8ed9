"""`streammeans run` beside other ways to label a topic."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks import data
from benchmarks.bench import Row
from benchmarks.outputs import check_kept, check_labels
from benchmarks.peers import commands
from benchmarks.topics import Backlog, Window
from tests.support.data import as_objects, blobs

FEATURES, K, RECORDS, DISTINCT_RECORDS = 16, 32, 3_000_000, 200_000
WIDE_FEATURES, WIDE_K, WIDE_RECORDS, WIDE_DISTINCT_RECORDS = 384, 100, 600_000, 50_000
SAMPLE, MOST_MARKERS = 300, 2000


class Peer(NamedTuple):
    name: str
    guarantee: str
    target: float | None
    command: Callable  # which builds it, if need be
    arguments: tuple = ()
    window: Window = Window()


COPY_LOOP = Peer("Copy loop", "exactly once; no model", 0.7, partial(commands.python, "copy_loop"))


def tuned_loop(k, width, fields):
    return Peer(
        "Tuned loop with MiniBatchKMeans",
        "exactly once; a restart loses the model",
        2,
        partial(commands.python, "tuned_loop"),
        (k, width, fields),
        Window(warm_s=2, length_s=6),
    )


def narrow_peers(folder):
    fields = ",".join(data.names(FEATURES))
    quix = Peer(
        "Quix Streams with River",
        "exactly once; a restart loses the model",
        20,
        commands.quix,
        (K, fields, folder / "quix"),
        Window(warm_s=1, length_s=4),
    )
    java = Peer(
        "Kafka Streams",
        "exactly once, with the model",
        2,
        commands.kafka_streams,
        (K, fields, folder / "streams"),
        Window(warm_share=0.5, warm_s=15, length_s=6),  # until the JIT has done
    )
    return [COPY_LOOP, quix, tuned_loop(K, FEATURES, fields), java]


def narrow_rows(bench, records=DISTINCT_RECORDS):
    return blobs(min(records, DISTINCT_RECORDS), K, FEATURES, bench.seed)[0]


def narrow_input(bench):
    records = bench.size(RECORDS, least=20_000)
    return as_objects(narrow_rows(bench, records)), records


def wide_input(bench):
    records = bench.size(WIDE_RECORDS, least=3000)
    rows = data.embeddings(min(records, WIDE_DISTINCT_RECORDS), WIDE_FEATURES, WIDE_K, bench.seed)
    return data.as_documents(rows), records


def check_output(backlog, is_copy, output):
    """Look at the first records and at the last that were committed."""
    if is_copy:
        check_kept(*(backlog.sample(t, 0, SAMPLE) for t in (backlog.input, output)), is_copy)
        return
    for position in (0, max(0, backlog.committed(output) - 2 * SAMPLE)):
        messages = backlog.sample(output, position, SAMPLE)
        offset = check_labels(message.value() for message in messages)[0]["offset"]
        assert 0 <= messages[0].offset() - offset <= MOST_MARKERS, "records were lost or repeated"
        check_kept(backlog.sample(backlog.input, offset, SAMPLE), messages, is_copy)


def compare(bench, work, values, records, k, peers):
    with Backlog(bench.brokers).fill(values, records) as backlog:
        service = partial(backlog.service, k)
        ours = partial(backlog.drain, service, Window(), partial(check_output, backlog, False))
        contenders = {"streammeans": ours}
        for peer in peers:
            command_for = partial(backlog.peer, peer.command(), peer.arguments)
            is_done = partial(check_output, backlog, peer.command is COPY_LOOP.command)
            contenders[peer.name] = partial(backlog.drain, command_for, peer.window, is_done)
        backlog.drain(service, Window(warm_s=0, length_s=3))  # compiles, and warms the broker
        samples = bench.take_turns(work, contenders)
    for peer in peers:
        ours, theirs = samples["streammeans"], samples[peer.name]
        yield Row(work, "records/s", ours, peer.name, theirs, peer.guarantee, peer.target)


def rows(bench):
    narrow, wide = narrow_peers(bench.folder), [tuned_loop(WIDE_K, WIDE_FEATURES, "embedding")]
    for work, k, make_input, peers in (
        (f"Service, JSON, {FEATURES} features, k={K}", K, narrow_input, narrow),
        (f"Service, embeddings of {WIDE_FEATURES}, k={WIDE_K}", WIDE_K, wide_input, wide),
    ):
        if wanted := [peer for peer in peers if bench.wants(f"{work}: {peer.name}")]:
            yield from compare(bench, work, *make_input(bench), k, wanted)
