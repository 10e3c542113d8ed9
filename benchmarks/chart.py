"""Each row's ratio against its target, as a picture."""

from matplotlib.figure import Figure

from benchmarks.report import TIMES, is_met, number, ratio

MET, MISSED = "#0072b2", "#d55e00"


def draw(rows, path):
    rows = [row for row in rows if row.theirs]
    places, ratios = range(len(rows)), [ratio(row) for row in rows]
    figure = Figure(figsize=(11, 1.2 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    colours = [MISSED if row.target and not is_met(row) else MET for row in rows]
    axes.hlines(places, 1, ratios, colours, linewidth=7)
    targets = [row.target or float("nan") for row in rows]
    axes.scatter(targets, places, s=200, color="black", marker="|", label="target", zorder=3)
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(f"{{x:.3g}}{TIMES}")
    axes.set(xlabel="Speed, as a multiple of the peer's", ylim=(len(rows) - 0.5, -0.5))
    axes.set_yticks(places, [f"{row.work} · {row.against}" for row in rows], fontsize=8)
    figures = [f"{number(each)}{TIMES}" for each in ratios]
    axes.secondary_yaxis("right").set_yticks(places, figures, fontsize=8)
    figure.legend(loc="outside lower left", frameon=False)
    figure.savefig(path, dpi=120)
