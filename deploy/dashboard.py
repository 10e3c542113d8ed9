"""The Grafana dashboard. After a change: python deploy/dashboard.py > deploy/dashboard.json"""

from itertools import count
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import (
    BigValueColorMode,
    DataSourceRef,
    LegendDisplayMode,
    LegendPlacement,
    SortOrder,
    StackingMode,
    TooltipDisplayMode,
)
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync, VariableRefresh

SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")
MODEL = 'job="$job", kafka_group="$kafka_group"'

Panel = timeseries.Panel | stat.Panel
P = TypeVar("P", timeseries.Panel, stat.Panel)


def series(name: str, *matchers: str) -> str:
    return f"streammeans_{name}{{{', '.join([MODEL, *matchers])}}}"


def shared(name: str, by: str = "") -> str:
    """A gauge that every replica has a copy of."""
    return f"max by ({by}) ({series(name)})" if by else f"max({series(name)})"


def rate(name: str, *matchers: str, by: str = "") -> str:
    """A counter, of which each replica has its own part."""
    rates = f"rate({series(name, *matchers)}[$__rate_interval])"
    return f"sum by ({by}) ({rates})" if by else f"sum({rates})"


def shares(parts: str) -> str:
    return f"{parts} / scalar(sum({parts}))"


def by_name(query: str) -> dict[str, str]:
    # For a moment after a change, replicas can give a cluster different names.
    names = f"topk by (centroid) (1, {shared('centroid_info', by='centroid, name')})"
    return {"{{centroid}} {{name}}": f"({query}) * on (centroid) group_left (name) {names}"}


def titled(panel: P, title: str, meaning: str, unit: str) -> P:
    return panel.title(title).description(meaning).unit(unit).datasource(SOURCE)


def number(title: str, meaning: str, query: str, unit: str = "short") -> stat.Panel:
    # Instant, or a service that has gone would still show its last value.
    target = prometheus.Dataquery().expr(query).instant().ref_id("A")
    panel = titled(stat.Panel(), title, meaning, unit).with_target(target)
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    return panel.color_mode(BigValueColorMode.NONE).span(4).height(4)


def graph(
    title: str, meaning: str, queries: dict[str, str], unit: str = "short"
) -> timeseries.Panel:
    """`queries` are by legend."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(LegendDisplayMode.LIST)
    tooltip = common.VizTooltipOptions().mode(TooltipDisplayMode.MULTI).sort(SortOrder.DESCENDING)
    panel = titled(timeseries.Panel(), title, meaning, unit).span(8).height(8).min(0)
    for ref_id, (name, query) in zip(ascii_uppercase, queries.items(), strict=False):
        target = prometheus.Dataquery().expr(query).range().legend_format(name).ref_id(ref_id)
        panel.with_target(target)
    return panel.legend(legend.placement(LegendPlacement.BOTTOM)).tooltip(tooltip)


def stacked(panel: timeseries.Panel) -> timeseries.Panel:
    return panel.stacking(common.StackingConfig().mode(StackingMode.NORMAL)).fill_opacity(60)


def health() -> list[Panel]:
    lag = shared("lag_records", by="partition")
    alerts = f'sum by (alertname) (ALERTS{{{MODEL}, alertstate="firing"}})'
    commits = rate("commit_duration_seconds_bucket", by="le")
    return [
        number("Ready replicas", "Restored and in the group.", f"sum({series('ready')})"),
        number("Paused replicas", "Their /healthz gives the cause.", f"sum({series('paused')})"),
        number("Lag", "Input records still to read.", f"sum({lag})"),
        number(
            "Checkpoint age",
            "It grows while the input is idle.",
            f"min({series('checkpoint_age_seconds')})",
            "s",
        ),
        number(
            "Lost input",
            "Offsets deleted before they were read, since the replicas started.",
            f"sum({series('lost_records_total')})",
        ),
        number("Open drift episodes", "Those that have not ended.", shared("drift_episodes_open")),
        stacked(graph("Alerts", "Those firing.", {"{{alertname}}": alerts})).no_value("None"),
        graph(
            "Records",
            "Committed, by outcome.",
            {"{{outcome}}": rate("records_total", by="outcome")},
            "cps",
        ),
        graph("Lag by partition", "The ten highest.", {"{{partition}}": f"topk(10, {lag})"}),
        graph(
            "Rejected records",
            "Dead-lettered or skipped, by reason.",
            {"{{reason}}": rate("rejected_total", by="reason")},
            "cps",
        ).span(12),
        graph(
            "Commit time",
            "To flush and commit a transaction.",
            {
                "median": f"histogram_quantile(0.5, {commits})",
                "99th percentile": f"histogram_quantile(0.99, {commits})",
            },
            "s",
        ).span(12),
    ]


def cost() -> list[Panel]:
    recent = rate("cost_total") + " / " + rate("records_total", 'outcome="labelled"')
    lifetime = f"{shared('running_cost')} / {shared('model_records')}"
    by_cluster = (
        f"{shared('centroid_cost', 'centroid')} / ({shared('centroid_records', 'centroid')} > 0)"
    )
    return [
        graph("Running cost", "Sum of squared distances, ever.", {"total": shared("running_cost")}),
        graph("Cost per record", "Mean squared distance.", {"now": recent, "ever": lifetime}),
        graph("Cost by cluster", "Mean squared distance, ever.", by_name(by_cluster)),
    ]


def clusters() -> list[Panel]:
    now = f"max by (centroid) (delta({series('centroid_records')}[$__rate_interval]))"
    ever = shared("centroid_records", by="centroid")
    return [
        *(
            stacked(graph(title, meaning, by_name(shares(parts)), "percentunit")).max(1)
            for title, meaning, parts in [
                ("Cluster shares now", "Of the records being labelled.", now),
                ("Cluster shares ever", "Of all records given to live clusters.", ever),
            ]
        ),
        graph(
            "Centroid movement",
            "Distance from the baseline's nearest cluster, in radii of that.",
            by_name(shared("centroid_shift", by="centroid")),
        ),
    ]


def drift() -> list[Panel]:
    return [
        graph(
            "Drift by feature",
            "Recent cost over the baseline's; 1 is normal. With over 32 features, only the worst "
            "32 of those above 2 are shown.",
            {"{{feature}}": shared("drift_feature_cost_ratio", by="feature")},
        )
        .no_value("No feature stands out, or there is no baseline")
        .span(16),
        graph(
            "Episodes",
            "A step in 'started' shows even one that fell between two scrapes.",
            {"started": shared("drift_episodes"), "open": shared("drift_episodes_open")},
        ).decimals(0),
        graph(
            "Cost against the baseline",
            "Recent cost over the baseline's; 1 is normal.",
            {"ratio": shared("drift_cost_ratio")},
        ).span(6),
        graph(
            "Other signals",
            "Shares of recent records, or of their values.",
            {
                "changed cluster": shared("drift_share_change"),
                "outliers": shared("drift_outlier_ratio"),
                "missing values": shared("drift_missing_ratio"),
            },
            "percentunit",
        ).span(6),
        graph(
            "Devices and features",
            "The events topic names them.",
            {
                "drifting devices": shared("drift_devices"),
                "stuck features": shared("drift_stuck_features"),
            },
        )
        .decimals(0)
        .span(6),
        graph(
            "Baseline",
            "How much of it is learned.",
            {"learned": shared("baseline_progress")},
            "percentunit",
        )
        .max(1)
        .span(6),
    ]


def choice(label: str, title: str, among: str) -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(label).label(title).datasource(SOURCE)
    variable.query(f"label_values({among}, {label})")
    return variable.refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)


def build() -> dashboard.Dashboard:
    board = (
        dashboard.Dashboard("streammeans")
        .uid("streammeans")
        .time("now-6h", "now")
        .refresh("30s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Source").type("prometheus")
        )
        .with_variable(choice("job", "Job", "streammeans_ready"))
        .with_variable(choice("kafka_group", "Group", 'streammeans_ready{job="$job"}'))
    )
    rows = {"Health": health(), "Cost": cost(), "Clusters": clusters(), "Drift": drift()}
    ids = count(1)
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title).id(next(ids)))
        for panel in panels:
            board.with_panel(panel.id(next(ids)))
    return board


if __name__ == "__main__":
    print(JSONEncoder(sort_keys=True, indent=2).encode(build().build()))
