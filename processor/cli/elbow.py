"""streammeans elbow FILE"""

from argparse import Namespace
from functools import partial

import numpy as np
from rich.console import Console

from processor.arrays import Floats
from processor.files import table
from processor.files.progress import progress_bar
from processor.files.reader import read_batches
from processor.model import choose_k, fit
from processor.observe.terminal import elbow_table
from processor.settings import ElbowSettings


def measure_curve(data: table.Table, max_k: int, seed: int) -> tuple[Floats, choose_k.Suggestion]:
    """WCSS for k = 1, 2, ..., with a progress bar on a terminal."""
    random = np.random.default_rng(seed)
    with progress_bar() as report:
        return fit.elbow(data.points, data.layout, max_k, random, partial(report, "Trying each k"))


def main(settings: ElbowSettings, arguments: Namespace) -> None:
    if settings.plot:  # first, so that a missing extra is reported before the work
        from processor.observe.plots import plot_elbow
    data = table.load(read_batches(arguments.file), settings.recipe)
    wcss, suggestion = measure_curve(data, settings.max_k, settings.seed)
    verdict = f"Suggested k: {suggestion.k}. " + (
        "The curve bends clearly there."
        if suggestion.is_clear
        else f"There are no clear groups up to k={settings.max_k}, so this is only a useful number."
    )
    Console().print(elbow_table(wcss, suggestion.k))
    print(verdict)
    if settings.plot:
        plot_elbow(settings.plot, wcss, suggestion, verdict)
