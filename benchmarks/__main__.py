"""Measure streammeans beside its peers, and print a Markdown table. Progress goes to stderr."""

import argparse
import json
import os
import platform
import signal
import sys
import traceback
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from benchmarks import report
from benchmarks.bench import Bench, Row

# Each part is a module with a function `rows(bench)`.
COMMANDS = {
    "table": ("service", "delays", "online", "files", "batch"),
    "formats": ("formats",),
    "growth": ("growth",),
    "sweep": ("sweep",),
}


def parse():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("command", nargs="?", choices=COMMANDS, default="table")
    add("--only", default="", metavar="PATTERN", help="just the rows whose names match")
    add("--runs", type=int, help="of each contender (default: 3 for the table, otherwise 1)")
    add("--scale", type=float, default=1, help="a factor for the sizes of the inputs")
    add("--seed", type=int, default=0)
    add("--json", type=Path, help="save every sample in this file")
    add("--load", type=Path, help="show such a file instead of measuring")
    add("--chart", type=Path, help="draw the ratios in this PNG or SVG file")
    return parser.parse_args()


def measure(arguments):
    """Returns the rows, and the parts that failed. A failure costs only the rest of its part."""
    runs = arguments.runs or (3 if arguments.command == "table" else 1)
    options = {"runs": runs, "scale": arguments.scale, "seed": arguments.seed}
    machine = {"cores": os.cpu_count(), "python": platform.python_version()}
    rows, failed = [], []
    for part in COMMANDS[arguments.command]:
        # A broker ends with its part, so that it takes nothing from the next.
        with Bench(arguments.only, **options) as bench:
            try:
                for row in import_module(f"benchmarks.{part}").rows(bench):
                    rows.append(row)
                    if arguments.json:
                        saved = options | machine | {"rows": list(map(asdict, rows))}
                        arguments.json.write_text(json.dumps(saved, indent=1))
            except Exception:
                traceback.print_exc()
                failed.append(part)
    return rows, failed


def main():
    arguments = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no child is left behind
    if arguments.load:
        rows, failed = [Row(**row) for row in json.loads(arguments.load.read_text())["rows"]], []
    else:
        rows, failed = measure(arguments)
    if rows:
        print(report.markdown(rows))
    if arguments.chart and any(row.theirs for row in rows):
        import_module("benchmarks.chart").draw(rows, arguments.chart)
    if failed or not rows:
        sys.exit(f"Failed: {', '.join(failed)}" if failed else "No row matches.")


if __name__ == "__main__":
    main()
