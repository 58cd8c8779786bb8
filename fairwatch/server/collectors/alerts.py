"""Open alerts, and what decides whether there can be any."""

from collections.abc import Iterator

from fairwatch.common.times import SECOND, parse_instant
from fairwatch.daemon.daemon import Daemon
from fairwatch.server.series import Family, Report, family

_ALERT_LABELS = ("attribute", "metric", "rule", "severity")


def collect_report(model: str, report: Report) -> Iterator[Family]:
    own, raised = {"model": model}, (alert for alert in report["alerts"] if alert["ended"] is None)
    alerts = ((own | {name: alert[name] for name in _ALERT_LABELS}, 1) for alert in raised)
    yield family("alert", "1 while an alert is open.", alerts)
    meaning = "1 once the baseline is frozen; until then there are no pages."
    yield family("baseline_frozen", meaning, [(own, report["baseline"]["state"] == "frozen")])
    waivers = (
        (
            own | {"attribute": item["attribute"], "metric": item["metric"] or "all"},
            parse_instant(item["until"]) / SECOND,
        )
        for item in report["waivers"]
    )
    yield family("waiver_end_timestamp_seconds", "When a waiver ends.", waivers)


def collect(daemon: Daemon) -> Iterator[Family]:
    rules = [({"model": name}, model.alerts) for name, model in daemon.config.models.items()]
    limits = ((own | {"metric": metric}, limit) for own, alerts in rules for metric, limit in alerts.limits.items())
    yield family("limit", "The absolute limit of a gap.", limits)
    ratios = ((own, alerts.baseline_ratio) for own, alerts in rules)
    yield family("baseline_ratio", "The multiple of its baseline at which a gap alerts.", ratios)
