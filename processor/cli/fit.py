"""streammeans fit FILE"""

import logging
from argparse import Namespace

import numpy as np
from rich.console import Console

from processor.cli.elbow import measure_curve
from processor.files import table
from processor.files.reader import read_batches
from processor.model import choose_k, fit
from processor.observe.terminal import cluster_table
from processor.settings import FitSettings
from processor.state import model_file

log = logging.getLogger(__name__)


def main(settings: FitSettings, arguments: Namespace) -> None:
    if settings.plot:  # first, so that a missing extra is reported before the work
        from processor.observe.plots import plot_fit
    recipe, random = settings.recipe, np.random.default_rng(settings.seed)
    data = table.load(read_batches(arguments.file), recipe)
    k = recipe.k or measure_curve(data, choose_k.MAX_K, settings.seed)[1].k

    steps, labels = [], np.zeros(0, np.int64)
    for found in fit.iterations(data.points, k, settings.init, settings.max_iterations, random):
        steps.append((found.centres, found.cost))
        has_converged, labels = np.array_equal(labels, found.labels), found.labels
    ending = "Converged" if has_converged else "Stopped, not yet converged,"
    log.info("%s after %d iterations at cost %.6g", ending, len(steps) - 1, found.cost)

    model = fit.as_model(found, data.space, data.layout, recipe)
    console = Console()
    console.print(cluster_table(model, console.width))
    if settings.save_model:
        settings.save_model.write_text(model_file.dumps(model), encoding="utf-8")
    if settings.plot:
        plot_fit(settings.plot, data.points, data.space, data.layout.names, steps)
