"""Panels, variables and the frame that the dashboards share."""

from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = styles.DataSourceRef(type_val="prometheus", uid="${datasource}")


def setting(name: str, value: object) -> models.DynamicConfigValue:
    return models.DynamicConfigValue(id_val=name, value=value)


def dashed(*pattern: int) -> list[models.DynamicConfigValue]:
    return [setting("custom.lineStyle", {"fill": "dash", "dash": list(pattern)})]


def coloured(colour: str) -> list[models.DynamicConfigValue]:
    return [setting("color", {"mode": "fixed", "fixedColor": colour})]


def frame(uid: str, title: str, about: str, span: str, alerts_of: str) -> dashboard.Dashboard:
    """`alerts_of` selects the alerts that are marked on the graphs."""
    others = dashboard.DashboardLink("fairwatch").type(models.DashboardLinkType.DASHBOARDS).tags(["fairwatch"])
    board = (
        dashboard.Dashboard(f"fairwatch / {title}")
        .uid(f"fairwatch-{uid}")
        .description(about)
        .tags(["fairwatch"])
        .time(f"now-{span}", "now")
        .refresh("1m")
        .timezone("utc")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(others.keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(variable("job", "fairwatch_model_info", many=uid != "model"))
    )
    for severity, colour in (("page", "red"), ("warning", "orange")):
        board.annotation(
            dashboard.AnnotationQuery()
            .name(f"{severity.title()}s")
            .datasource(SOURCE)
            .enable(severity == "page")
            .icon_color(colour)
            .expr(f'max by (model, attribute, metric, rule) (fairwatch_alert{{{alerts_of}, severity="{severity}"}})')
            .title_format(f"{severity.title()}: {{{{model}}}}, {{{{attribute}}}}")
            .text_format("{{metric}}, rule {{rule}}")
            .step("1m")
        )
    return board


def variable(name: str, series: str, many: bool = False, default: str | None = None) -> dashboard.QueryVariable:
    choice = (
        dashboard.QueryVariable(name)
        .label(name.title())
        .datasource(SOURCE)
        .query(f"label_values({series}, {name})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
    )
    if many:
        return choice.multi(True).include_all(True).current(models.VariableOption(text="All", value="$__all"))
    return choice.current(models.VariableOption(text=default, value=default)) if default else choice


def _query(expr: str, index: int = 0) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(SOURCE).expr(expr).ref_id(ascii_uppercase[index])


def _placed(panel, title: str, about: str, width: int, height: int):
    return panel.title(title).description(about).datasource(SOURCE).span(width).height(height)


def graph(title: str, about: str, lines: dict[str, str], unit: str = "none", width: int = 12) -> timeseries.Panel:
    """`lines` maps each legend to its query. A gap that cannot be measured stays a hole in the line."""
    legend = common.VizLegendOptions().show_legend(True).placement(styles.LegendPlacement.BOTTOM)
    return (
        _placed(timeseries.Panel(), title, about, width, 9)
        .targets([_query(expr, index).range().legend_format(name) for index, (name, expr) in enumerate(lines.items())])
        .unit(unit)
        .axis_soft_min(0)
        .span_nulls(False)
        .legend(legend.display_mode(styles.LegendDisplayMode.LIST))
        .tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI).sort(styles.SortOrder.DESCENDING))
    )


def number(title: str, about: str, expr: str, alarm: str | None = None):
    """It takes the colour `alarm` from 1 up."""
    steps = [models.Threshold(None, "text"), *([models.Threshold(1, alarm)] if alarm else [])]
    return (
        _placed(stat.Panel(), title, about, 6, 4)
        .with_target(_query(expr).instant())
        .unit("none")
        .no_value("unknown")
        .graph_mode(styles.BigValueGraphMode.NONE)
        .color_mode(styles.BigValueColorMode.VALUE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps))
    )


def listing(title: str, about: str, expr: str, columns: dict[str, str]) -> table.Panel:
    """`columns` maps labels, and `Value` if it is wanted, to their headings."""
    options = {
        "excludeByName": {name: True for name in ("Time", "Value") if name not in columns},
        "indexByName": {name: index for index, name in enumerate(columns)},
        "renameByName": columns,
    }
    return (
        _placed(table.Panel(), title, about, 24, 7)
        .with_target(_query(expr).instant().format(PromQueryFormat.TABLE))
        .with_transformation(models.DataTransformerConfig(id_val="organize", options=options))
        .no_value("-")
    )


def linked(panel: table.Panel, column: str, title: str, url: str) -> table.Panel:
    return panel.override_by_name(column, [setting("links", [{"title": title, "url": url}])])


def open_alerts(selector: str) -> table.Panel:
    columns = {"url": "Snapshot", "name": "Alert", "model": "Model", "attribute": "Attribute"}
    columns |= {"summary": "What", "headline": "Why"}
    expr = f"max by ({', '.join(columns)}) (fairwatch_announcement_info{{{selector}}})"
    panel = listing("Open alerts", "Each links to the snapshot that explains it.", expr, columns)
    shown = [{"type": "regex", "options": {"pattern": "^http.*", "result": {"text": "Open"}}}]
    panel.override_by_name("Snapshot", [setting("mappings", shown), setting("custom.width", 100)])
    return linked(panel, "Snapshot", "Open the snapshot", "${__value.raw:raw}")
