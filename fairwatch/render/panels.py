"""Everything that a model's page shows about one attribute or intersection."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fairwatch.alerts.lines import limit_for
from fairwatch.config.model import Model
from fairwatch.engine.history import Excerpt, Trend
from fairwatch.gaps.rates import RATES, Rate
from fairwatch.render.briefing import gravest_first
from fairwatch.render.charts import MOST_GROUPS_DRAWN, Chart, calibration_chart, gap_chart, rates_chart
from fairwatch.render.heatmap import HeatMap, heat_map
from fairwatch.render.words import Entry, metric_name, period_name

ByWindow = dict[str, Entry]


@dataclass
class GroupRow:
    name: str
    rows: int
    description: str | None
    rates: dict[str, Entry]


@dataclass
class Panel:
    attribute: str
    window: str
    periods: dict[str, str]  # each window in words
    details: Entry  # from the report's `attributes`; empty for an intersection
    gaps: dict[str, ByWindow]  # by metric
    versions: dict[str, dict[str, ByWindow]]
    limits: dict[str, float | None]
    alerts: dict[str, Entry]  # the gravest open one of each metric
    rate_names: dict[str, str]
    groups: list[GroupRow]
    unknown_rows: int
    heat_map: HeatMap | None = None
    charts: list[Chart] = field(default_factory=list)

    @property
    def first(self) -> Entry:
        return next(iter(self.gaps.values()))["all"]


def panel(report: Entry, excerpt: Excerpt, window: str) -> Panel:
    """`window` is the period of the group rates, and may be `all`."""
    attribute, rates = excerpt.view.attribute, RATES[excerpt.view.channel_set]
    details = report["attributes"].get(attribute, {})
    own_rates = [rate for rate in _own(report["rates"], attribute) if rate["window"] == window]
    sizes = {size["group"]: size["rows"] for size in _own(report["sizes"], attribute) if size["window"] == window}
    by_group: dict[str, dict[str, Entry]] = {}
    for rate in own_rates:
        by_group.setdefault(rate["group"], {})[rate["rate"]] = rate
    by_version: dict[str, list[Entry]] = {}
    for gap in _own(report["versions"]["gaps"], attribute):
        by_version.setdefault(gap["version"], []).append(gap)
    alerts = _own(gravest_first(report), attribute)
    found = Panel(
        attribute=attribute,
        window=window,
        periods={name: period_name(report, name) for name in (*excerpt.model.windows, "all")},
        details=details,
        gaps=_by_metric(_own(report["gaps"], attribute)),
        versions={version: _by_metric(gaps) for version, gaps in by_version.items()},
        limits={rate.metric: limit_for(rate, excerpt.model.alerts) for rate in rates},
        alerts={alert["metric"]: alert for alert in reversed(alerts)},
        rate_names={rate.name: metric_name(rate.metric) for rate in rates if not (rate.stratified or rate.estimated)},
        groups=[
            GroupRow(name, sizes.get(name, 0), details["descriptions"].get(name), by_group.get(name, {}))
            for name in (_in_order(report, excerpt.model, attribute) if details else [])
        ],
        unknown_rows=sizes.get(None, 0),
    )
    if excerpt.view.crossed:
        axes = [_in_order(report, excerpt.model, name) for name in excerpt.view.evidence_of]
        found.heat_map = heat_map(axes, own_rates, found.gaps["intersectional"][window]["groups"])
    if not details.get("reason"):
        found.charts = _charts(report, excerpt, found)
    return found


def incident_charts(report: Entry, excerpt: Excerpt, metric: str, groups: Sequence[str]) -> list[Chart]:
    """One gap over time, and the rates behind it."""
    rate = next((rate for rate in RATES[excerpt.view.channel_set] if rate.metric == metric), None)
    # A segment's own shift has no pair, and any pair's trend holds every group's rate.
    alone = len(groups) == 1 and not excerpt.view.crossed and len(excerpt.pairs) > 0
    trend = excerpt.trend(rate, excerpt.pairs.groups(0, False) if alone else groups) if rate else None
    if not (rate and trend):
        return []
    pages = _pages(report, excerpt)
    gap = [] if alone else [gap_chart(metric, replace(trend, largest=None), pages)]
    return [*gap, *_rates_chart(excerpt, rate, trend, _drawn(excerpt, groups, {}), pages)]


def _charts(report: Entry, excerpt: Excerpt, found: Panel) -> list[Chart]:
    window = found.window
    pages, gap_charts, rate_charts, drawn = _pages(report, excerpt), [], list[Chart](), list[str]()
    paged = next((alert["metric"] for alert in _own(gravest_first(report), found.attribute)), None)
    for rate in sorted(RATES[excerpt.view.channel_set], key=lambda rate: rate.metric != paged):
        if not (gaps := found.gaps.get(rate.metric)):
            continue
        # The pair that is alerted on, or else the worst one.
        alert = found.alerts.get(rate.metric)
        alerted = alert["groups"] if alert and alert["rule"] != "shift" else []
        groups = alerted or gaps[window]["groups"] or gaps["all"]["groups"]
        drawn = drawn or _drawn(excerpt, groups, {row.name: row.rows for row in found.groups})
        if (report["as_of"] or "period" in report) and (trend := excerpt.trend(rate, groups)):
            gap_charts.append(gap_chart(rate.metric, replace(trend, largest=None) if alerted else trend, pages))
            rate_charts = rate_charts or _rates_chart(excerpt, rate, trend, drawn, pages)
    curves = calibration_chart(excerpt.calibration_curves(window == "all"), drawn, period_name(report, window))
    return [*gap_charts[:1], *rate_charts, *filter(None, [curves]), *gap_charts[1:]]


def _rates_chart(excerpt: Excerpt, rate: Rate, trend: Trend, drawn: list[str], pages: list[Entry]) -> list[Chart]:
    if rate.stratified or excerpt.view.crossed:
        return []
    return [rates_chart(metric_name(rate.metric), trend, drawn, pages)]


def _drawn(excerpt: Excerpt, wanted: Sequence[str], sizes: Mapping[str, int]) -> list[str]:
    """The wanted groups and the largest others, in a fixed order so that each keeps its line."""
    names = [name for name in excerpt.pairs.names if name is not None]
    kept = sorted(names, key=lambda name: (name not in wanted, -sizes.get(name, 0)))[:MOST_GROUPS_DRAWN]
    return [name for name in names if name in kept]


def _in_order(report: Entry, model: Model, attribute: str) -> list[str]:
    """Bands and segments have an order of their own. Other groups are listed as they came, which means nothing."""
    names: list[str] = report["attributes"][attribute]["groups"]
    spec = model.attributes[attribute]
    return names if spec.bins or spec.evidence == "latent" else sorted(names)


def _pages(report: Entry, excerpt: Excerpt) -> list[Entry]:
    return [alert for alert in _own(report["alerts"], excerpt.view.attribute) if alert["severity"] == "page"]


def _own(entries: Iterable[Entry], attribute: str) -> list[Entry]:
    return [entry for entry in entries if entry["attribute"] == attribute]


def _by_metric(gaps: Iterable[Entry]) -> dict[str, ByWindow]:
    by_metric: dict[str, ByWindow] = {}
    for gap in gaps:
        by_metric.setdefault(gap["metric"], {})[gap["window"]] = gap
    return {metric: own for metric, own in by_metric.items() if not _needless_estimate(own, by_metric)}


def _needless_estimate(own: ByWindow, by_metric: Mapping[str, ByWindow]) -> bool:
    """An estimate is shown only if it fills a window that labels cannot."""
    real = by_metric[own["all"]["metric"].removesuffix("_estimated")]
    fills = any(gap["value"] is not None and real[window]["value"] is None for window, gap in own.items())
    return bool(own["all"]["estimated"]) and not fills
