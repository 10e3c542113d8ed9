"""Models and curves, drawn for a terminal."""

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from processor.arrays import Floats
from processor.model.model import Snapshot

BAR_WIDTH = 12
CURVE_WIDTH = 44
PADDING = (0, 1, 0, 0)
COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red", "bright_cyan", "bright_magenta")


def cluster_table(model: Snapshot, width: int) -> Table:
    """A row for each cluster, with as many features as fit in `width` characters."""
    by_id, records = model.ids.argsort(), int(model.counts.sum())
    ids, names = model.ids[by_id], model.generation.layout.names
    counts, costs = model.counts[ids], model.costs[ids]
    bars = ["█" * round(BAR_WIDTH * count / max(counts.max(), 1)) for count in counts]
    columns = [
        ["cluster", *map(str, ids)],
        ["records", *(f"{count:,}" for count in counts)],
        [
            "share",
            *(f"{n / max(records, 1):4.0%} {bar}" for n, bar in zip(counts, bars, strict=True)),
        ],
        ["cost", *(f"{cost / n:.3g}" if n else "" for cost, n in zip(costs, counts, strict=True))],
    ]
    shown = 0
    for name, values in zip(names, model.centroids[by_id].T, strict=True):
        # As a repr, a field's name is never taken for a control code.
        column = [name if name.isprintable() else repr(name), *(f"{v:.5g}" for v in values)]
        if shown and 1 + sum(max(map(len, cells)) + 2 for cells in [*columns, column]) > width:
            break
        columns.append(column)
        shown += 1

    caption = f"{records:,} records, generation {model.generation.number}"
    if shown < len(names):
        caption += f"; the first {shown} of {len(names)} features"
    table = Table(box=box.SIMPLE_HEAD, caption=caption, caption_justify="left", padding=PADDING)
    for index, (heading, *_) in enumerate(columns):
        table.add_column(Text(heading), justify="left" if index == 2 else "right", no_wrap=True)
    for row, id_ in enumerate(ids, 1):
        table.add_row(*(cells[row] for cells in columns), style=COLOURS[id_ % len(COLOURS)])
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
