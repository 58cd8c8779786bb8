"""Open alerts, and what decides whether there can be any."""

from collections.abc import Iterator

from prometheus_client.core import Metric

from fairwatch.common.times import SECOND, parse_instant
from fairwatch.daemon.daemon import Daemon
from fairwatch.server.series import family, reports

_ALERT_LABELS = ("attribute", "metric", "rule", "severity")


def collect(daemon: Daemon) -> Iterator[Metric]:
    models = list(reports(daemon))
    raised = [(model, alert) for model, report in models for alert in report["alerts"] if alert["ended"] is None]
    yield family(
        "alert",
        "1 while an alert is open.",
        (({"model": model} | {name: alert[name] for name in _ALERT_LABELS}, 1) for model, alert in raised),
    )
    yield family(
        "baseline_frozen",
        "1 once the baseline is frozen; until then there are no pages.",
        (({"model": model}, report["baseline"]["state"] == "frozen") for model, report in models),
    )
    yield family(
        "limit",
        "The absolute limit of a gap.",
        (
            ({"model": name, "metric": metric}, limit)
            for name, model in daemon.config.models.items()
            for metric, limit in model.alerts.limits.items()
        ),
    )
    yield family(
        "baseline_ratio",
        "The multiple of its baseline at which a gap alerts.",
        (({"model": name}, model.alerts.baseline_ratio) for name, model in daemon.config.models.items()),
    )
    yield family(
        "waiver_end_timestamp_seconds",
        "When a waiver ends.",
        (
            (
                {"model": model, "attribute": item["attribute"], "metric": item["metric"] or "all"},
                parse_instant(item["until"]) / SECOND,
            )
            for model, report in models
            for item in report["waivers"]
        ),
    )
