"""The first screen: a model's state, and for an incident what is wrong, who is harmed, why, and what to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fairwatch.alerts.wording import figure
from fairwatch.attribution.case import alert_snapshot_id
from fairwatch.common.times import MINUTE
from fairwatch.config.model import Model
from fairwatch.render.words import Entry, Finding, crossed_name, metric_name, readable_times, roughly

_SHORTEST_SILENCE = 15 * MINUTE
_TELLING_FIRST = ("groups_changed", "baseline", "shift", "limit")
_DECISION_RATES = ("demographic_parity", "tpr", "fpr", "intersectional")


@dataclass
class Briefing:
    attribute: str
    metric: str
    evidence: str
    headline: str
    groups: list[str]
    before: float | None
    after: float | None
    onset: str | None
    own_rate: bool  # the figures are one segment's rate, not a gap
    harmed: str | None
    descriptions: dict[str, str]
    alert: Entry | None
    snapshot: Entry | None


def open_alerts(report: Entry, severity: str) -> list[Entry]:
    return [alert for alert in report["alerts"] if alert["ended"] is None and alert["severity"] == severity]


def gravest_first(report: Entry) -> list[Entry]:
    """Among warnings of one rule, real groups go before segments, and then the farthest past its line."""

    def rank(alert: Entry) -> tuple[int, bool, float]:
        past = alert["value"] / alert["line"] if alert["value"] and alert["line"] else 0.0
        return _TELLING_FIRST.index(alert["rule"]), evidence_of(report, alert["attribute"]) == "latent", -past

    return [*open_alerts(report, "page"), *sorted(open_alerts(report, "warning"), key=rank)]


def snapshot_id(alert: Entry) -> str:
    return alert_snapshot_id(alert["id"])


def alert_of(report: Entry, snapshot: Entry) -> Entry | None:
    """Alerts are numbered anew when a change of config rebuilds the monitor, so the number alone does not tell."""
    wanted = snapshot["alert"], snapshot["attribute"], snapshot["taken"]
    return next((own for own in report["alerts"] if (own["id"], own["attribute"], own["started"]) == wanted), None)


def alerts_to_brief(report: Entry) -> list[Entry]:
    """The open pages, or else the open warning that says most."""
    return open_alerts(report, "page") or gravest_first(report)[:1]


def evidence_of(report: Entry, attribute: str) -> str:
    return str(next((gap["evidence"] for gap in report["gaps"] if gap["attribute"] == attribute), ""))


def briefing(report: Entry, model: Model, alert: Entry | None, snapshot: Entry | None) -> Briefing:
    """From the snapshot; until there is one, from the alert."""
    if snapshot:
        subject, headline = snapshot, snapshot["headline"]
        before, after = snapshot["before"], snapshot["after"]
    else:
        assert alert
        subject, headline = alert, alert["summary"]
        before, after = alert["baseline"], alert["value"]
    attribute, metric, groups = subject["attribute"], subject["metric"], subject["groups"]
    own_rate, lead = subject["rule"] == "shift", after
    if own_rate and None not in (before, after):
        lead = after - before
    elif len(groups) == 1 and not snapshot:
        # An alert on a crossed cell does not say which way it is off.
        lead = None
    described = report["attributes"].get(attribute, {}).get("descriptions", {})
    return Briefing(
        attribute=attribute,
        metric=metric,
        evidence=subject.get("evidence") or evidence_of(report, attribute),
        headline=headline,
        groups=groups,
        before=before,
        after=after,
        onset=subject["onset"],
        own_rate=own_rate,
        harmed=_harmed(model, metric, groups, lead),
        descriptions=subject.get("descriptions") or described,
        alert=alert,
        snapshot=snapshot,
    )


def briefings(report: Entry, model: Model, snapshots: Mapping[str, Entry]) -> list[Briefing]:
    found = ((alert, snapshots.get(snapshot_id(alert))) for alert in alerts_to_brief(report))
    return [briefing(report, model, alert, own if own and alert_of(report, own) else None) for alert, own in found]


def silence(model: Model, idle: int | None) -> str | None:
    """For how long no prediction has come, if that is longer than the shortest window."""
    stale = idle is not None and idle > max(model.shortest_window, _SHORTEST_SILENCE)
    return roughly(idle) if idle and stale else None


def state_of(report: Entry, silent_for: str | None) -> Finding:
    """Green only when something was measured against a baseline. It never says that the model is fair."""
    pages, warnings = open_alerts(report, "page"), open_alerts(report, "warning")
    if pages:
        return Finding("red", "Page", f"A gap has clearly got worse on {_attributes(pages)}.")
    if not report["rows"]["accepted"]:
        rejected = report["rows"]["rejected"]
        if rejected:
            return Finding("yellow", "No data", f"Every prediction so far was rejected ({rejected:,}).")
        return Finding("grey", "No data", "No predictions have come yet.")
    if silent_for:
        return Finding("yellow", "Stale", f"No prediction has come for {silent_for}, so the present is unknown.")
    if warnings:
        return Finding("yellow", "Warning", f"Worth a look on {_attributes(warnings)}, but no page is open.")
    if all(gap["value"] is None for gap in report["gaps"]):
        return Finding("grey", "Not measurable", "No gap can be measured yet. Each says why.")
    if report["waivers"]:
        return Finding(
            "yellow", "Waived", f"No alert is open, but those on {_attributes(report['waivers'])} are waived."
        )
    if report["baseline"]["state"] != "frozen":
        return Finding("grey", "Learning", "The baseline is not complete, so limits can warn but nothing can page.")
    ended = f" Alerts that have ended: {len(report['alerts']):,}." if report["alerts"] else ""
    return Finding("green", "No open alert", f"No measured gap is clearly over its alert line or limit.{ended}")


def main_gaps(report: Entry, window: str) -> list[Entry]:
    """Each attribute's first gap, which needs no labels."""
    first: dict[str, Entry] = {}
    for gap in report["gaps"]:
        if gap["window"] == window and gap["attribute"] in report["attributes"]:
            first.setdefault(gap["attribute"], gap)
    return list(first.values())


def change_in_words(change: Entry) -> str:
    details = (
        f"{key.replace('_', ' ')} {_detail(key, value)}"
        for key, value in change.items()
        if key not in ("time", "action", "reason") and value is not None
    )
    return readable_times("; ".join(details))


def _detail(key: str, value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, float):
        return figure(value)
    return metric_name(str(value)).lower() if key == "metric" else str(value)


def _attributes(entries: Sequence[Entry]) -> str:
    return ", ".join(dict.fromkeys(crossed_name(entry["attribute"]) for entry in entries))


def _harmed(model: Model, metric: str, groups: list[str], lead: float | None) -> str | None:
    """`lead` is how far the first group's rate is above what it is compared with. Only decisions have a worse side."""
    if metric not in _DECISION_RATES or model.task == "regression" or not lead:
        return None
    first_is_better_off = (lead > 0) == (model.favourable == "positive")
    return next(iter(groups[first_is_better_off:]), None)
