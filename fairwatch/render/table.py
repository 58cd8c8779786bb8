"""Reports for a terminal."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairwatch.alerts.wording import figure, interval
from fairwatch.common.words import some_of
from fairwatch.render.briefing import change_in_words
from fairwatch.render.words import compared_groups

Report = Mapping[str, Any]
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_PIPE_WIDTH = 140


def plain(value: object, style: str = "") -> Text:
    """Users' text, with no power over the terminal."""
    return Text(_CONTROL.sub("?", str(value)), style)


def terminal() -> Console:
    console = Console(highlight=False)
    return console if console.is_terminal else Console(highlight=False, width=_PIPE_WIDTH)


def table_of(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(plain(header), overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return table


def print_reports(reports: Mapping[str, Report]) -> None:
    console = terminal()
    for name, report in reports.items():
        console.print(plain(f"{name}: {_extent(report)}", "bold"))
        print_gaps(console, report)
        if "incidents" in report:
            _print_review(console, report)
        else:
            print_alerts(console, report["alerts"])
        for notice in report["notices"]:
            console.print(plain(f"Note: {notice}.", "yellow"))


def print_gaps(console: Console, report: Report, metrics: Iterable[str] | None = None) -> None:
    """For each attribute, the gap over all rows with its interval, and the latest value of each window."""
    by_attribute: dict[tuple[str, str | None], dict[str, dict[str, Report]]] = {}
    for gap in (*report["gaps"], *report["versions"]["gaps"]):
        if metrics is None or gap["metric"] in metrics:
            by_metric = by_attribute.setdefault((gap["attribute"], gap.get("version")), {})
            by_metric.setdefault(gap["metric"], {})[gap["window"]] = gap
    for (attribute, version), by_metric in by_attribute.items():
        windows = next(iter(by_metric.values()))
        first, recent = windows["all"], [window for window in windows if window != "all"]
        console.print()
        console.print(
            plain(attribute + (f", version {version}" if version else ""), "bold") + plain(f" ({first['evidence']})")
        )
        rows = [
            [
                metric,
                figure(gaps["all"]["value"]),
                interval(gaps["all"]),
                *(figure(gaps[window]["value"]) for window in recent),
                figure(gaps["all"]["baseline"]),
                _who(gaps["all"]),
            ]
            for metric, gaps in by_metric.items()
            if _worth_a_row(metric, by_metric)
        ]
        console.print(table_of(["metric", "all", "95% interval", *recent, "baseline", "groups"], rows))
        for line in [] if version else _footnotes(report, attribute, first):
            console.print(plain(line, "dim"))


def print_alerts(console: Console, alerts: list[Report], most: int = 20) -> None:
    console.print()
    if not alerts:
        console.print("No alerts.")
        return
    shown = sorted(alerts, key=lambda alert: (alert["severity"] != "page", alert["ended"] is not None))[:most]
    for alert in shown:
        severity = plain(alert["severity"].upper(), "bold red" if alert["severity"] == "page" else "yellow")
        ended = f"to {alert['ended']}" if alert["ended"] else "and still open"
        lasted = f"from {alert['started']} {ended}" if alert["started"] else "over all rows"
        console.print(severity + plain(f" {alert['attribute']} {alert['metric']} ({alert['rule']}), {lasted}"))
        console.print(plain(f"  {alert['summary']}"))
        for cause in [cause for cause in alert["causes"] if cause["share"] > 0][:2]:
            title = "Cause" if cause["certain"] else "Probable cause"
            console.print(plain(f"  {title} ({cause['kind']}, {cause['share']:.0%} of the change): {cause['detail']}"))
    if len(alerts) > len(shown):
        console.print(f"... and {len(alerts) - len(shown)} more; the JSON report lists them all.")


def _extent(report: Report) -> str:
    if period := report.get("period"):
        span = f"from {period['from'] or 'the start'} to {period['to'] or report['as_of'] or 'now'}"
        return f"{period['rows']:,} rows, {period['labelled']:,} labelled, {span}"
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in report["rows"].items())
    return counts + (f"; up to {report['as_of']}" if report["as_of"] else "")


def _print_review(console: Console, report: Report) -> None:
    changes = [{**own, "details": change_in_words(own) or "-"} for own in report["changes"]]
    sections = {
        "Incidents": (["severity", "attribute", "started", "ended", "summary"], report["incidents"]),
        "Model versions": (["version", "first", "last"], report["versions"]["seen"]),
        "Changes of config and baseline": (["time", "action", "details", "reason"], changes),
    }
    for title, (keys, entries) in sections.items():
        console.print()
        console.print(plain(title, "bold") + plain("" if entries else ": none."))
        if entries:
            console.print(
                table_of(keys, ([entry.get(key) or "open" * (key == "ended") for key in keys] for entry in entries))
            )
    baseline = report["baseline"]
    source = baseline.get("file") or (baseline["from"] and f"{baseline['from']} to {baseline['until']}")
    console.print(plain(f"The present baseline is {baseline['state']}" + (f": {source}." if source else ".")))
    console.print()


def _worth_a_row(metric: str, by_metric: Mapping[str, Mapping[str, Report]]) -> bool:
    """An estimate is shown only while labels cannot give the real thing."""
    real = by_metric.get(metric.removesuffix("_estimated"))
    return not by_metric[metric]["all"]["estimated"] or (
        bool(real and real["all"]["value"] is None) and by_metric[metric]["all"]["value"] is not None
    )


def _who(gap: Report) -> Text:
    if gap["value"] is None:
        return plain(f"unmeasurable, because {gap['reason']}", "dim")
    return plain(compared_groups(gap))


def _footnotes(report: Report, attribute: str, gap: Report) -> list[str]:
    details = report["attributes"].get(attribute, {})
    sizes = {
        size["group"]: size["rows"]
        for size in report["sizes"]
        if size["attribute"] == attribute and size["window"] == "all"
    }
    lines = [f"{name}: {text} ({sizes.get(name, 0):,} rows)" for name, text in details.get("descriptions", {}).items()]
    if "separation" in (health := details.get("health", {})):
        lines.append(
            f"Separation {health['separation']:.1f} (reliable from {health['minimum_separation']:.1f}), "
            f"entropy {health['entropy']:.2f}, agreement with the reference {health['agreement']:.2f}."
        )
    if details and sizes.get(None) and gap["value"] is not None:
        lines.append(f"{sizes[None]:,} rows have an unknown group.")
    if gap["lacking_support"] and gap["value"] is not None:
        lines.append(f"Too few rows to compare: {some_of(gap['lacking_support'], 8)}.")
    if details and gap.get("known_rows"):
        more = f"; {gap['more_known_rows']:,} more would give ±{gap['precision']:g}" if gap["more_known_rows"] else ""
        lines.append(f"The group is known for {gap['known_rows']:,} rows{more}.")
    if ranking := details.get("proxy_ranking"):
        lines.append(
            "Best proxies (AUC): " + ", ".join(f"{item['column']} {item['auc']:.2f}" for item in ranking[:4]) + "."
        )
    return [*lines, *filter(None, [gap["note"]])]
