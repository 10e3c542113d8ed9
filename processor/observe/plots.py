"""Pictures of batch k-means and of the elbow curve."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from processor.arrays import Floats
from processor.errors import UserError
from processor.model.choose_k import Suggestion
from processor.model.points import Points
from processor.model.space import Space
from processor.observe.page.plane import principal_axes
from processor.observe.text import printable

try:
    from matplotlib import colormaps, rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, MaxNLocator
except ImportError as error:
    raise UserError('--plot needs Matplotlib. Install it with: pip install ".[plot]"') from error

MAX_DOTS = 20_000
STEPS_SHOWN = 4
# The strong shades first, then the pale ones.
PALETTE = colormaps["tab20"](np.r_[0:20:2, 1:20:2])


def plot_fit(
    path: Path,
    points: Points,
    space: Space,
    names: Sequence[str],
    steps: list[tuple[Floats, float]],
) -> None:
    """`steps` are the centres and the cost at the start and after each iteration."""
    dots = points[np.arange(0, len(points.rows), 1 + len(points.rows) // MAX_DOTS)]
    flatten, axis_names = _plane(dots.rows, space, list(map(printable, names)))

    def scatter(axes: Any, centres: Floats, size: float) -> None:
        colours = PALETTE[dots.assign(centres)[0] % len(PALETTE)]
        axes.scatter(*flatten(dots.rows).T, c=colours, s=size, linewidths=0, alpha=0.6)
        axes.scatter(*flatten(centres).T, c="black", marker="X", s=14 * size, edgecolors="white")

    with rc_context({"text.parse_math": False}):  # a field's name is only text
        figure = Figure((13, 8), layout="constrained")
        grid = figure.add_gridspec(3, STEPS_SHOWN)
        main, centres = figure.add_subplot(grid[:2, :3]), steps[-1][0]
        scatter(main, centres, size=7)
        for id_, place in enumerate(flatten(centres)):
            main.annotate(str(id_), place, (6, 6), textcoords="offset points", weight="bold")
        main.set(title=f"{len(centres)} clusters", xlabel=axis_names[0], ylabel=axis_names[1])

        costs = figure.add_subplot(grid[:2, 3])
        costs.plot([cost for _, cost in steps], marker=".")
        costs.set(title="Cost", xlabel="iteration")
        costs.xaxis.set_major_locator(MaxNLocator(integer=True))

        # Most of the movement is early.
        shown = np.unique(np.geomspace(1, len(steps), STEPS_SHOWN).round().astype(int) - 1)
        for column, step in enumerate(shown):
            small = figure.add_subplot(grid[2, column])
            scatter(small, steps[step][0], size=3)
            small.set(title=f"Iteration {step}" if step else "Start", xticks=[], yticks=[])
        _save(figure, path)


def plot_elbow(path: Path, wcss: Floats, suggestion: Suggestion, verdict: str) -> None:
    figure = Figure((11, 4.5), layout="constrained")
    figure.suptitle(verdict)
    for axes, scale in zip(figure.subplots(1, 2), ("linear", "log"), strict=True):
        axes.plot(np.arange(1, len(wcss) + 1), wcss, marker=".")
        axes.axvline(suggestion.k, color="tab:red", linestyle="--")
        axes.set(xlabel="k", ylabel="WCSS", xscale=scale, title=f"{scale.capitalize()} scales")
        axes.set_yscale(scale if wcss.all() else "linear")
        ticks = LogLocator(subs=(1, 2, 5)) if scale == "log" else MaxNLocator(integer=True)
        axes.xaxis.set(major_locator=ticks, major_formatter="{x:g}", minor_formatter="")
    _save(figure, path)


def _plane(
    rows: Floats, space: Space, names: Sequence[str]
) -> tuple[Callable[[Floats], Floats], Sequence[str]]:
    """A map from scaled rows to two coordinates, and their names."""
    if len(names) == 1:
        return lambda some: np.c_[space.outward(some), _spread_out(len(some))], (names[0], "")
    if len(names) == 2:
        return space.outward, names
    mean = np.nan_to_num(rows).mean(axis=0)
    cloud = np.nan_to_num(rows) - mean
    plane = principal_axes(cloud)
    shares = np.square(cloud @ plane).sum(axis=0) / max(np.square(cloud).sum(), 1e-300)
    labels = [f"principal component {n + 1} ({shares[n]:.0%} of the variance)" for n in (0, 1)]
    return lambda some: (np.nan_to_num(some) - mean) @ plane, labels


def _spread_out(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


def _save(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path, dpi=110)
    except ValueError as error:
        raise UserError(f"--plot: {error}") from error
