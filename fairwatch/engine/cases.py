"""Gathers from a monitor what a snapshot needs. It is quick, and only copies; the work is `take_snapshot`'s."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairwatch.alerts.book import Alert
from fairwatch.attribution.case import CLEAR, SUGGESTIVE, Case, alert_snapshot_id
from fairwatch.attribution.sample import Span
from fairwatch.common.errors import InputError
from fairwatch.common.times import NEVER, format_instant
from fairwatch.engine.course import Course, latest_version_change, worst_cells
from fairwatch.engine.draws import draw_sample
from fairwatch.engine.lanes import Lane
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.sampling import baseline_span, signal_span
from fairwatch.gaps.rates import RATES, Rate
from fairwatch.sums.calendar import Calendar

_NOTES = {
    "sampled": "Causes rest on the rows whose group is known, and on guesses while those are few.",
    "proxy": "Rows are weighted by their group probabilities, which tends to understate effects.",
    "latent": "Segments are not protected groups, and harm spread over several segments may not show.",
}


@dataclass
class Question:
    """What to explain, with no alert to say. Anything left out is chosen: the gap that grew most clearly."""

    attribute: str | None = None
    metric: str | None = None
    window: str | None = None


def alert_case(monitor: Monitor, alert: Alert) -> Case:
    signal = alert.signal
    facts: dict[str, Any] = {"id": alert_snapshot_id(alert.number), "trigger": "alert"}
    facts |= {"alert": alert.number, "incident": alert.incident}
    facts |= {"taken": format_instant(signal.time), "rule": signal.rule, "severity": signal.severity}
    lane = next((lane for lane in monitor.watched_lanes if lane.view.attribute == signal.attribute), None)
    case = _blank(monitor, signal.attribute, lane, signal.metric, signal.groups, facts | {"window": signal.window})
    if lane is None:
        case.obstacle = f"{signal.attribute} is no longer in the config"
    elif (rate := next((rate for rate in _rates(lane) if rate.metric == signal.metric), None)) is None:
        case.obstacle = f"the segments of {signal.attribute} no longer mean what they did in the baseline"
        if earlier := baseline_span(lane.watches[0].baseline):
            everyone = Course.overall(monitor, lane, _rates(lane)[0])
            # The alert is dated at the start of the rows that showed the change.
            case.sample = draw_sample(everyone, earlier, (signal.time, NEVER))
            infer = monitor.model.attributes[signal.attribute].infer
            case.proxies = list(infer.columns) if infer else []
    elif course := Course.of(monitor, lane, rate, signal.groups, own_rate=signal.rule == "shift"):
        _investigate(case, course, signal_span(monitor.model, signal), signal.onset, vouched=signal.rule != "limit")
    else:
        case.obstacle = f"the groups of {signal.attribute} have been redrawn since this alert"
    return case


def asked_case(monitor: Monitor, question: Question, trigger: str, name: str) -> Case:
    """Raises InputError if the question names something unknown, or nothing can be measured."""
    lanes = _chosen("attribute", question.attribute, [(lane.view.attribute, lane) for lane in monitor.watched_lanes])
    gaps = _chosen("metric", question.metric, [(rate.metric, (lane, rate)) for lane in lanes for rate in _rates(lane)])
    windows = _chosen("window", question.window, [(window, window) for window in monitor.model.windows])
    found: list[tuple[float, Course, str, Span]] = []
    for lane, rate in gaps if monitor.clock.now is not None else ():
        calendar = Calendar.of(monitor.model, rate.needs_labels)
        until = calendar.open_bucket_end(monitor.clock.now or 0)
        for window in windows:
            span = int(calendar.window_start(calendar.windows[window], np.array(until))), until
            if grown := Course.most_grown(monitor, lane, rate, span):
                found.append((*grown, window, span))
    if not found:
        raise InputError("there is no gap to explain: none can be measured in these windows yet")
    # With nothing amiss, the first gap of the config says more than the one that chance favoured.
    _, course, window, span = max(found, key=lambda own: max(own[0], CLEAR))
    facts = {"id": name, "trigger": trigger, "alert": None, "incident": None, "rule": None, "severity": None}
    facts |= {"taken": format_instant(monitor.clock.now or 0), "window": window}
    case = _blank(monitor, course.lane.view.attribute, course.lane, course.rate.metric, course.groups, facts)
    _investigate(case, course, span, None, vouched=False)
    return case


def attach_causes(monitor: Monitor, snapshots: list[dict[str, Any]]) -> None:
    by_alert = {snapshot["alert"]: snapshot for snapshot in snapshots if snapshot["alert"] is not None}
    for alert in monitor.book.alerts:
        if alert.number in by_alert:
            alert.causes = by_alert[alert.number]["causes"]
    monitor.explained = max([monitor.explained, *by_alert])


def _blank(
    monitor: Monitor, attribute: str, lane: Lane | None, metric: str, groups: list[str], facts: dict[str, Any]
) -> Case:
    evidence = lane and lane.view.evidence
    members = [monitor.groups[name] for name in lane.view.evidence_of] if lane else []
    named = {part for group in groups for part in group.split("*")}
    facts = facts | {"model": monitor.name, "attribute": attribute, "metric": metric, "evidence": evidence}
    facts |= {
        "groups": list(groups),
        "descriptions": {name: text for own in members for name, text in own.descriptions().items() if name in named},
        "notes": [_NOTES[evidence]] if evidence in _NOTES else [],
        "health": {key: value for own in members for key, value in own.health().items()},
        "worst_cells": [],
        **dict.fromkeys(("before", "after", "period", "onset", "version_change")),
    }
    return Case(facts, monitor.model.favourable == "positive")


def _investigate(case: Case, course: Course, span: Span, onset: int | None, vouched: bool) -> None:
    monitor, facts = course.monitor, case.facts
    baseline = course.lane.watches[course.rate.needs_labels].baseline
    earlier = baseline_span(baseline)
    usable = earlier is not None and baseline.sums is not None and earlier[1] < span[1]
    if usable and earlier and baseline.sums is not None:
        usual, span = baseline.sums, (max(span[0], earlier[1]), span[1])
        likeliest, case.steps = course.departure(usual, earlier[1], span[1])
        onset = likeliest if onset is None else onset
    elif earlier and (onset := course.early_departure(earlier[0], span[1])) is not None:
        # The change came while the baseline was still being learnt, so the part before it stands in.
        earlier = earlier[0], onset
        usual = course.lane.view.timeline.total(*earlier)
        case.steps = course.departure(usual, onset, span[1])[1]
    else:
        facts["after"] = course.compare(None, span)[1]
        case.obstacle = "there is no baseline from before it to compare with"
        return
    span = span if onset is None else (onset, span[1])
    facts["before"], facts["after"], z = course.compare(usual, span)
    facts["period"] = {"from": format_instant(course.first_bucket(span)), "until": format_instant(span[1])}
    facts["worst_cells"] = worst_cells(monitor, course.rate, span)
    case.steps = [] if onset is None or facts["severity"] == "page" else case.steps
    case.changed = z > CLEAR or (vouched and facts["before"] != facts["after"])
    case.suggestive = z > SUGGESTIVE
    if onset is not None:
        facts["onset"], facts["version_change"] = format_instant(onset), latest_version_change(monitor, span)
    if facts["before"] is None or facts["after"] is None:
        case.obstacle = "the baseline has too few rows of these groups to compare with"
    elif (sample := draw_sample(course, earlier, span)) is None:
        case.obstacle = "the rows of that time or of the baseline are no longer kept"
    else:
        case.sample = sample


def _rates(lane: Lane) -> list[Rate]:
    return [rate for rate in RATES[lane.view.channel_set] if not rate.estimated]


def _chosen(what: str, wanted: str | None, options: list[tuple[str, Any]]) -> list[Any]:
    if chosen := [option for name, option in options if wanted in (None, name)]:
        return chosen
    raise InputError(f"{what}: {wanted!r} is not one of {', '.join(dict.fromkeys(name for name, _ in options))}")
