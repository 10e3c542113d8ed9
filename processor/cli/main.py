"""The command line. A command's module is imported only to run it, so that --help is quick."""

import gc
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from processor import settings
from processor.cli import options
from processor.cli.logs import Log
from processor.cli.parser import Parser
from processor.errors import UnavailableError, UserError
from processor.settings.sources import variable

FILE_HELP = "CSV, JSON Lines, Parquet or .npy, perhaps gzipped; - for standard input"


def build_parser() -> ArgumentParser:
    parser = Parser(prog="streammeans", description="Online k-means for Kafka topics.")
    parser.add_argument("--version", action="version", version=version("streammeans"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(to: Any, name: str, kind: type[settings.Settings], job: str) -> ArgumentParser:
        command: ArgumentParser = to.add_parser(name, help=job, description=job, allow_abbrev=False)
        command.set_defaults(settings_class=kind)
        options.add(command, kind)
        return command

    add(commands, "run", settings.ServiceSettings, "cluster a Kafka topic, exactly once")
    demo = add(commands, "demo", settings.DemoSettings, "watch the service on an embedded broker")
    demo.add_argument("file", nargs="?", type=Path, help=f"instead of sensors: {FILE_HELP}")
    feed = add(commands, "feed", settings.InputSettings, "send a file's rows to a topic")
    feed.add_argument("file", type=Path, help=FILE_HELP)
    preview = add(commands, "preview", settings.PreviewSettings, "show the fields it would use")
    preview.add_argument("file", nargs="?", type=Path, help=f"instead of a topic: {FILE_HELP}")
    cluster = add(commands, "cluster", settings.ClusterSettings, "label a file's rows on stdout")
    cluster.add_argument("file", type=Path, help=FILE_HELP)
    fit = add(commands, "fit", settings.FitSettings, "batch k-means on a file")
    fit.add_argument("file", type=Path, help=FILE_HELP)
    elbow = add(commands, "elbow", settings.ElbowSettings, "WCSS against k, and a suggested k")
    elbow.add_argument("file", type=Path, help=FILE_HELP)
    model = commands.add_parser("model", help="read or steer the stored model")
    actions = model.add_subparsers(dest="action", required=True, metavar="ACTION")
    add(actions, "show", settings.GroupSettings, "print the clusters as a table")
    add(actions, "export", settings.GroupSettings, "print the model file")
    imported = add(actions, "import", settings.GroupSettings, "switch to a model file's clusters")
    imported.add_argument("file", type=Path, help="from `fit --save-model` or `model export`")
    add(actions, "history", settings.GroupSettings, "list the generations that are kept")
    rollback = add(actions, "rollback", settings.GroupSettings, "go back to a generation")
    rollback.add_argument("generation", type=int, help="its number in `model history`")
    name = add(actions, "name", settings.GroupSettings, "name clusters, for outputs and dashboards")
    name.add_argument("names", nargs="+", metavar="ID=NAME", help="ID= alone removes a name")
    add(actions, "pin", settings.GroupSettings, "end the drift baseline now, or renew it")
    reset = add(
        actions, "reset", settings.GroupSettings, "start over; rollback restores the clusters"
    )
    reset.add_argument("--yes", action="store_true", help="do not ask first")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Without `argv` the process is ours, and this ends it."""
    status = _run(argv)
    if argv is None:
        with suppress(OSError):
            sys.stdout.flush()
        # The usual exit pulls libraries down under librdkafka's threads, which can crash it.
        os._exit(status)
    return status


def _run(argv: Sequence[str] | None) -> int:
    arguments = build_parser().parse_args(argv)
    # An error in the settings is logged too, so the format cannot wait for them.
    log_format = getattr(arguments, "log_format", os.environ.get(variable("log_format")))
    log = Log(arguments.command == "run", log_format)
    try:
        chosen = options.load(arguments.settings_class, arguments)
        log.configure(chosen.log_format, chosen.secret_values())
        if argv is None:
            log.capture_the_rest()
            _tune_process()
        import_module(f"processor.cli.{arguments.command}").main(chosen, arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `| head`
        return 141
    except (UserError, UnavailableError, OSError) as error:
        log.fail(error)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _tune_process() -> None:
    # Our matrix products are small, and between them more threads would spin on the other cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Batches are short-lived and hold no cycles; by default each would set off collections.
    gc.set_threshold(100_000)
