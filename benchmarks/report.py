"""Rows as a Markdown table."""

from statistics import median

MAIN_FIGURES = ("value", "cpu_s", "peak_mb")
TOO_SHORT = "too short, so start-up is counted"
TIMES = "\N{MULTIPLICATION SIGN}"


def middle(samples, figure="value"):
    return median(sample[figure] for sample in samples if figure in sample)


def ratio(row):
    """How many times better than the peer, or than the limit."""
    other = middle(row.theirs) if row.theirs else row.target
    return middle(row.ours) / other if row.unit.endswith("/s") else other / middle(row.ours)


def is_met(row):
    return ratio(row) >= (row.target if row.theirs else 1)


def number(value, digits=3):
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.0f}" if rounded >= 10**digits else f"{rounded:g}"


def cells(row):
    sides = [samples for samples in (row.ours, row.theirs) if samples]

    def both(figure, factor=1, digits=3):
        shown = [
            number(factor * middle(samples, figure), digits)
            if any(figure in sample for sample in samples)
            else "-"
            for samples in sides
        ]
        return "" if set(shown) == {"-"} else " / ".join(shown)

    def with_range(samples):
        values = [sample["value"] for sample in samples]
        span = f" ({number(min(values))} to {number(max(values))})" if len(values) > 1 else ""
        return f"{number(median(values))} {row.unit}{span}" if values else ""

    target = ""
    if row.target:
        target = f"≥ {row.target:g}{TIMES}" if row.theirs else f"≤ {row.target:g} {row.unit}"
        if not any(TOO_SHORT in sample for sample in row.ours + row.theirs):
            target += ", met" if is_met(row) else ", **missed**"
    others = dict.fromkeys(
        f for samples in sides for s in samples for f in s if f not in MAIN_FIGURES
    )
    return {
        "Work": row.work,
        "Against": row.against,
        "Its guarantee": row.guarantee,
        "streammeans": with_range(row.ours),
        "Peer": with_range(row.theirs),
        "Ratio": f"{number(ratio(row))}{TIMES}" if row.theirs else "",
        "Target": target,
        "CPU µs a record": both("cpu_s", 1e6),
        "Peak MB": both("peak_mb"),
        "Also": "; ".join(f"{figure}: {both(figure, digits=4)}" for figure in others),
    }


def markdown(rows):
    """Columns that no row fills are left out. A pair of figures is ours / the peer's."""
    lines = [cells(row) for row in rows]
    columns = [column for column in lines[0] if any(line[column] for line in lines)]
    table = [columns, ["---"] * len(columns), *([line[c] for c in columns] for line in lines)]
    return "\n".join(f"| {' | '.join(line)} |" for line in table)
