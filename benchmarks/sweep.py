"""Every distance, file format and command, and the live page, on a small and a large input."""

import json
import time
import urllib.request
from contextlib import ExitStack
from functools import partial

from benchmarks import data
from benchmarks.files import cluster_command
from benchmarks.processes import running, time_command
from benchmarks.topics import Backlog
from processor.observe.page.live import FRESH_S
from tests.support.broker import free_port
from tests.support.data import as_objects
from tests.support.kafka import COMMAND

# Rows, features and k: none is a shape of the main table.
INPUTS = {"small": (2000, 5, 6), "large": (300_000, 24, 20)}
DISTANCES = ("manhattan", "cosine", "minkowski:3")


def file_commands(folder, rows, k):
    paths = {suffix: data.write(folder, rows, suffix) for suffix in data.WRITERS}
    commands = {f"cluster {suffix}": cluster_command(path, k) for suffix, path in paths.items()}
    fit = [COMMAND, "fit", paths["csv"], "--k", k]
    for distance in DISTANCES:
        commands[f"cluster {distance}"] = cluster_command(paths["csv"], k, "--distance", distance)
        commands[f"fit {distance}"] = [*fit, "--distance", distance]
    return commands | {
        "cluster with k=auto": cluster_command(paths["csv"], "auto"),
        "fit euclidean": fit,
        "elbow": [COMMAND, "elbow", paths["csv"]],
        "preview": [COMMAND, "preview", paths["csv"]],
    }


def feed(bench, path, records):
    with Backlog(bench.brokers) as backlog:
        sample = time_command([COMMAND, "feed", path, *backlog.flags], records)
        assert backlog.committed(backlog.input) >= records
    return sample


def fetch_page(port):
    time.sleep(FRESH_S)
    started = time.perf_counter()
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/page.json", timeout=60) as reply:
        body = reply.read()
    sample = {"value": time.perf_counter() - started, "kB": len(body) / 1000}
    assert json.loads(body)
    return sample


def beside_service(bench, rows, k, ask):
    """Call `ask(flags, port)` once a new service has labelled the rows, so no answer is cached."""
    with ExitStack() as stack:
        backlog = stack.enter_context(Backlog(bench.brokers).fill(as_objects(rows), len(rows)))
        output, port = stack.enter_context(backlog.new_output()), free_port()
        process, _ = stack.enter_context(running(backlog.service(k, output, port)))
        backlog.wait_past(len(rows), output, process)
        return ask([*backlog.flags, "--group", output], port)


def rows(bench):
    for size, (count, width, k) in INPUTS.items():
        count = bench.size(count, least=2000)
        table = data.readings(count, width, k, bench.seed)
        commands = file_commands(bench.folder, table, k)
        cases = {name: partial(time_command, command, count) for name, command in commands.items()}
        beside = partial(beside_service, bench, table, k)
        cases["feed"] = partial(feed, bench, data.write(bench.folder, table), count)
        cases["model show"] = partial(
            beside, lambda flags, _: time_command([COMMAND, "model", "show", *flags])
        )
        cases["page.json"] = partial(beside, lambda _, port: fetch_page(port))
        for name, measure in cases.items():
            if bench.wants(work := f"{name}, {size}: {count:,} rows, {width} features, k={k}"):
                if size == "small":
                    measure()  # compiles the kernels
                yield bench.alone(work, "s", measure)
