"""streammeans elbow FILE"""

from argparse import Namespace

import numpy as np
from rich.console import Console
from rich.progress import track

from processor.arrays import Floats
from processor.files import table
from processor.files.reader import read_batches
from processor.model import choose_k, fit
from processor.model.points import Points
from processor.observe.terminal import elbow_table
from processor.settings import ElbowSettings


def measure_curve(points: Points, max_k: int, seed: int) -> Floats:
    """WCSS for k = 1, 2, ..., with a progress bar on a terminal."""
    steps = fit.wcss_curve(points, max_k, np.random.default_rng(seed))
    console, total = Console(stderr=True), max_k + choose_k.SLOPES_AFTER
    shown = track(
        steps,
        "Trying each k",
        total,
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    return np.array(list(shown)[::-1])


def main(settings: ElbowSettings, arguments: Namespace) -> None:
    if settings.plot:  # first, so that a missing extra is reported before the work
        from processor.observe.plots import plot_elbow
    data = table.load(read_batches(arguments.file), settings.recipe)
    wcss = measure_curve(data.points, settings.max_k, settings.seed)
    suggestion = choose_k.suggest(wcss, max_k=settings.max_k)
    verdict = f"Suggested k: {suggestion.k}. " + (
        "The curve bends clearly there."
        if suggestion.is_clear
        else f"There are no clear groups up to k={settings.max_k}, so this is only a useful number."
    )
    Console().print(elbow_table(wcss[: settings.max_k], suggestion.k))
    print(verdict)
    if settings.plot:
        plot_elbow(settings.plot, wcss[: settings.max_k], suggestion, verdict)
