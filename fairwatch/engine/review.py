"""A monitor's report for one period, with its incidents: what a risk team reviews."""

from collections.abc import Iterable
from typing import Any

from fairwatch.common.times import DAWN, NEVER, format_instant, parse_instant
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.readings import Entry
from fairwatch.engine.report import model_report
from fairwatch.gaps.rates import count_rows


def review(monitor: Monitor, snapshots: Iterable[Entry], since: int | None, until: int | None) -> dict[str, Any]:
    """The window `all` is the period, and the other windows are left out once it has an end."""
    start, end = DAWN if since is None else since, NEVER if until is None else until
    whole = since is None and until is None
    report = model_report(monitor, period=None if whole else (start, end), windows=until is None)

    def overlaps(first: str, last: str | None) -> bool:
        return parse_instant(first) < end and (last is None or parse_instant(last) >= start)

    alerts = [alert for alert in report["alerts"] if overlaps(alert["started"], alert["ended"])]
    by_alert = {snapshot["alert"]: snapshot for snapshot in snapshots if snapshot["alert"] is not None}
    for alert in alerts:
        # The checkpoint may be older than the snapshot.
        alert["causes"] = by_alert.get(alert["id"], alert)["causes"]
    numbers = {alert["id"] for alert in alerts}
    report |= {
        "period": _period(monitor, start, end),
        "alerts": alerts,
        "incidents": _incidents(alerts, by_alert),
        "changes": [change for change in report["changes"] if overlaps(change["time"], change["time"])],
        "snapshots": [
            own for own in snapshots if own["alert"] in numbers or (not own["alert"] and overlaps(*[own["taken"]] * 2))
        ],
    }
    if not whole:
        _mind_expiry(monitor, report, start)
    return report


def _period(monitor: Monitor, start: int, end: int) -> Entry:
    view = monitor.lanes[0].view
    sums = view.timeline.everything if (start, end) == (DAWN, NEVER) else view.timeline.total(start, end)
    rows, labelled = (round(count_rows(view, sums[None], own)[0]) for own in (False, True))
    since, until = (None if abs(edge) == NEVER else format_instant(edge) for edge in (start, end))
    return {"from": since, "to": until, "rows": rows, "labelled": labelled}


def _incidents(alerts: list[Entry], by_alert: dict[int, Entry]) -> list[Entry]:
    grouped: dict[int, list[Entry]] = {}
    for alert in alerts:
        grouped.setdefault(alert["incident"], []).append(alert)
    incidents = []
    for number, own in grouped.items():
        # A standing warning about a limit may share the incident, but it says least about it.
        lead = min(own, key=lambda alert: (alert["severity"] != "page", not alert["causes"]))
        ends = [alert["ended"] for alert in own]
        incidents.append(
            {"id": number, "attribute": lead["attribute"], "severity": lead["severity"]}
            | {"started": own[0]["started"], "ended": None if None in ends else max(ends)}
            | {"metrics": list(dict.fromkeys(alert["metric"] for alert in own)), "alerts": [each["id"] for each in own]}
            | {"summary": by_alert.get(lead["id"], {}).get("headline", lead["summary"]), "causes": lead["causes"]}
        )
    return incidents


def _mind_expiry(monitor: Monitor, report: dict[str, Any], start: int) -> None:
    """Sums that have expired are in no period, so a period that reaches back to them would be quietly short."""
    for lane in monitor.lanes:
        timeline = lane.view.timeline
        if not timeline.expired.any() or (len(timeline.starts) and timeline.starts[0] <= start):
            continue
        if lane.view.by_version:
            report["versions"] |= {"gaps": [], "rates": [], "sizes": []}
            notice = "gaps by version are left out, as they are not kept for as long ago as this period begins"
        else:
            first = format_instant(timeline.starts[0]) if len(timeline.starts) else "now"
            notice = f"sums from before {first} have expired (`retention.aggregates`), so the gaps leave them out"
        report["notices"] = list(dict.fromkeys([*report["notices"], notice]))
