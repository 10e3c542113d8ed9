"""Models and curves, drawn for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice

import numpy as np
from rich import box
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from processor.arrays import Floats, Ints
from processor.drift.view import DriftView
from processor.features.account import name_of
from processor.features.choice import Choice
from processor.features.layout import Layout
from processor.features.roles import FEATURES
from processor.features.scale import inverse
from processor.model.generation import Generation
from processor.model.ids import events
from processor.model.model import Snapshot
from processor.observe.text import printable

BAR_WIDTH = 8
CURVE_WIDTH = 44
SAMPLE_VALUES, SAMPLE_CHARACTERS = 3, 30
EPISODES_SHOWN = 5
PADDING = (0, 1, 0, 0)
COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red", "bright_cyan", "bright_magenta")


def cluster_table(model: Snapshot, width: int) -> Table:
    """A row for each cluster, with as many features as fit in `width` characters."""
    by_id, records = model.ids.argsort(), int(model.counts.sum())
    ids, layout, names = model.ids[by_id], model.generation.layout, model.generation.names
    counts, costs = model.counts[ids], model.costs[ids]
    bars = ["█" * round(BAR_WIDTH * count / max(counts.max(), 1)) for count in counts]
    shares = counts / max(counts.sum(), 1)
    columns = [
        ["cluster", *(f"{names.get(id_, '')} {id_}".strip() for id_ in ids.tolist())],
        ["records", *(f"{count:,}" for count in counts)],
        ["share", *(f"{share:4.0%} {bar}" for share, bar in zip(shares, bars, strict=True))],
        ["cost", *(f"{cost / n:.3g}" if n else "" for cost, n in zip(costs, counts, strict=True))],
    ]
    features, shown = list(_feature_columns(layout, model.centroids[by_id])), 0
    if _width_of([*columns, *features]) > width:
        features = [features[at] for at in _most_telling(model)]
    for column in features:
        if shown and _width_of([*columns, column]) > width:
            break
        columns.append(column)
        shown += 1

    caption = f"{records:,} records, generation {model.generation.number}"
    if shown < len(layout.paths):
        caption += f"; the {shown} most telling of {len(layout.paths)} features"
    table = Table(box=box.SIMPLE_HEAD, caption=caption, caption_justify="left", padding=PADDING)
    for index, (heading, *_) in enumerate(columns):
        # A name that is too long folds, or it would squeeze the numbers out.
        table.add_column(
            Text(heading),
            justify="left" if index == 2 else "right",
            no_wrap=index in (1, 2, 3),
            overflow="fold",
        )
    for row, id_ in enumerate(ids, 1):
        table.add_row(*(Text(cells[row]) for cells in columns), style=COLOURS[id_ % len(COLOURS)])
    return table


def _width_of(columns: list[list[str]]) -> int:
    return 1 + sum(max(map(cell_len, cells)) + 2 for cells in columns)


def _most_telling(model: Snapshot) -> Ints:
    """The fields, by how far they set the clusters apart."""
    layout = model.generation.layout
    spreads = (model.centroids * inverse(model.generation.scale)).var(axis=0)
    categories = [spreads[columns].sum() for columns in layout.category_columns]
    return np.argsort(-np.append(spreads[: len(layout.numbers)], categories), kind="stable")


def history_table(generations: list[Generation]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, padding=PADDING)
    for heading in ("generation", "since (UTC)", "records", "made by", "clusters", "changes"):
        table.add_column(heading, no_wrap=heading != "changes")
    by_number = {generation.number: generation for generation in generations}
    for number, generation in by_number.items():
        before = by_number.get(number - 1)
        changes = events(before, generation) if before else []
        table.add_row(
            str(number),
            f"{datetime.fromtimestamp(generation.published_s, UTC):%Y-%m-%d %H:%M:%S}",
            f"{generation.records:,}",
            generation.cause,
            str(len(generation.ids)),
            "; ".join(f"{each.event} {', '.join(map(str, each.clusters))}" for each in changes),
        )
    return table


def _feature_columns(layout: Layout, centroids: Floats) -> Iterator[list[str]]:
    """A heading, then a cell for each cluster. A category shows its largest shares."""
    count = len(layout.numbers)
    for name, values in zip(layout.field_names[:count], centroids.T, strict=False):
        yield [printable(name), *(f"{value:.5g}" for value in values)]
    categories = zip(layout.categories, layout.category_columns, strict=True)
    for name, (category, columns) in zip(layout.field_names[count:], categories, strict=True):
        yield [printable(name), *(_shares(category.values, row) for row in centroids[:, columns])]


def _shares(values: Sequence[str], shares: Floats) -> str:
    named = sorted([*zip(shares, values, strict=True), (1 - shares.sum(), "other")], reverse=True)
    return ", ".join(f"{printable(v)} {share:.0%}" for share, v in named[:2] if share >= 0.005)


def drift_lines(drift: DriftView) -> Iterator[Text]:
    """How far the baseline is, or the latest episodes."""
    if drift.progress < 1:
        yield Text(f"Learning the baseline: {int(100 * drift.progress)}%", "dim")
    elif not drift.episodes:
        yield Text("The baseline is learned. No drift so far.", "green")
    for episode in drift.episodes[-EPISODES_SHOWN:]:
        start, end = episode.start, episode.end
        name, before, after, *_ = start.changes[0].values()
        subject = f"cluster {name}'s share" if start.signal == "shares" else printable(str(name))
        if start.signal in ("missing", "stuck"):
            subject = f"the {start.signal} share of {subject}"
        devices = f" on {', '.join(map(printable, episode.devices))}" if episode.devices else ""
        span = f"records {start.records:,} to {end.records:,}" if end else "open"
        yield Text(
            f"Drift {start.episode} ({span}): {subject} went from {before:.4g} to {after:.4g}"
            f"{devices}",
            "dim" if end else "bold red",
        )


def choice_table(choice: Choice) -> Table:
    """A row for each field: whether it is taken, why, and some of its values."""
    layout, records = choice.layout, len(choice.verdicts[0].column.values)
    caption = (
        f"Features: {len(layout.paths)}. From the first {records:,} records in {layout.format}."
    )
    table = Table(box=box.SIMPLE_HEAD, caption=caption, caption_justify="left", padding=PADDING)
    for heading in ("field", "use", "because it is", "values"):
        table.add_column(heading, overflow="fold")
    for verdict in sorted(choice.verdicts, key=lambda each: each.role not in FEATURES):
        is_taken = verdict.role in FEATURES
        notes = (f"{value:.10g} counts as missing" for value in verdict.placeholders)
        samples = islice(dict.fromkeys(map(str, verdict.column.given[:1000])), SAMPLE_VALUES)
        cells = (
            printable(name_of(verdict)),
            "taken" if is_taken else "left out",
            "; ".join([verdict.role, *notes]),
            ", ".join(printable(sample[:SAMPLE_CHARACTERS]) for sample in samples),
        )
        table.add_row(*map(Text, cells), style="green" if is_taken else "dim")
    return table


def elbow_table(wcss: Floats, suggested_k: int) -> Table:
    """Bars on a log scale, on which the bend shows."""
    table = Table(box=box.SIMPLE_HEAD, padding=PADDING)
    for heading in ("k", "WCSS", "drop"):
        table.add_column(heading, justify="right")
    table.add_column("log WCSS")
    heights = np.log(np.maximum(wcss, 1e-6 * wcss[0]) + 1e-300)
    lengths = 1 + CURVE_WIDTH * (heights - heights.min()) / max(np.ptp(heights), 1e-9)
    for k, (cost, length) in enumerate(zip(wcss, lengths, strict=True), 1):
        drop = f"{1 - cost / wcss[k - 2]:.1%}" if k > 1 and wcss[k - 2] else ""
        bar = "█" * round(length) + (" ◀" if k == suggested_k else "")
        table.add_row(str(k), f"{cost:.6g}", drop, bar, style="bold" if k == suggested_k else "")
    return table
