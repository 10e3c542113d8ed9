"""Models and curves, drawn for a terminal."""

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from processor.arrays import Floats
from processor.model.model import Snapshot

BAR_WIDTH = 12
CURVE_WIDTH = 44
FIXED_COLUMNS_WIDTH = 44
COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red", "bright_cyan", "bright_magenta")


def cluster_table(model: Snapshot, width: int) -> Table:
    """A row for each cluster, with as many features as fit in `width` characters."""
    names, ids = model.generation.layout.names, model.ids
    ends = np.cumsum([max(len(name), 7) + 2 for name in names]) + FIXED_COLUMNS_WIDTH
    shown = max(1, int((ends <= width).sum()))
    records = int(model.counts.sum())
    caption = f"{records:,} records, generation {model.generation.number}"
    if records:
        caption += f", mean cost {model.costs.sum() / records:.4g}"
    if shown < len(names):
        caption += f"; the first {shown} of {len(names)} features"

    table = Table(
        box=box.SIMPLE_HEAD, caption=caption, caption_justify="left", padding=(0, 1, 0, 0)
    )
    for heading in ("cluster", "records", "share", "cost", *names[:shown]):
        # As Text, a field's name is never taken for markup; as a repr, never for a control code.
        label = Text(heading if heading.isprintable() else repr(heading))
        table.add_column(label, justify="left" if heading == "share" else "right")
    for row in np.argsort(ids):
        count, colour = int(model.counts[ids[row]]), COLOURS[ids[row] % len(COLOURS)]
        share = count / max(records, 1)
        bar = "█" * round(BAR_WIDTH * count / max(model.counts[ids].max(), 1))
        table.add_row(
            Text(str(ids[row]), colour),
            f"{count:,}",
            Text(f"{share:4.0%} {bar:{BAR_WIDTH}}", colour),
            f"{model.costs[ids[row]] / count:.3g}" if count else "",
            *(f"{value:.5g}" for value in model.centroids[row, :shown]),
        )
    return table


def elbow_table(wcss: Floats, suggested_k: int) -> Table:
    """Bars on a log scale, on which the bend shows."""
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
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
