"""A monitor's state as the report JSON."""

from typing import Any

import numpy as np

from fairwatch.common.times import DAWN, NEVER, format_duration, format_instant
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.readings import Entry, Readings, Spans, read_lane
from fairwatch.gaps.sample import sample_doubts
from fairwatch.sums.calendar import Calendar
from fairwatch.sums.view import MAX_KNOWN_CELLS

_OVERDUE_SHARE = 0.05


def model_report(
    monitor: Monitor, idle: int = 0, period: tuple[int, int] | None = None, windows: bool = True
) -> dict[str, Any]:
    """`idle` is how long no row has come, by which the windows move on. `period` narrows the window `all`."""
    tally, now = monitor.tally, monitor.clock.now
    spans = {needs_labels: _spans(monitor, needs_labels, idle, period, windows) for needs_labels in (False, True)}
    overall, per_version = Readings(), Readings()
    for lane in monitor.lanes:
        found, into = read_lane(monitor, lane, spans), per_version if lane.view.by_version else overall
        into.gaps += found.gaps
        into.rates += found.rates
        into.sizes += found.sizes
    return {
        "rows": {outcome: tally[outcome] for outcome in ("accepted", "rejected", "duplicate", "labelled")},
        **({"summed_rows": tally["summed"]} if tally["summed"] else {}),
        "labels": {
            "accepted": tally["label_accepted"],
            "rejected": tally["label_rejected"],
            "waiting": monitor.joins.waiting + tally["label_unmatched"],
            "overdue": tally["label_overdue"],
        },
        "task": monitor.model.task,
        "as_of": format_instant(now) if now is not None and windows else None,
        "labels_as_of": format_instant(now - monitor.model.labels.mature_after)
        if now is not None and windows
        else None,
        "baseline": _baseline(monitor),
        "attributes": {
            name: {
                "evidence": groups.spec.evidence,
                "groups": list(groups.names),
                "descriptions": groups.descriptions(),
                "health": groups.health(),
                "reason": groups.unavailable(),
            }
            for name, groups in monitor.groups.items()
        },
        **vars(overall),
        "versions": vars(per_version) | {"seen": _versions_seen(monitor, period)},
        "alerts": [alert.describe() for alert in monitor.book.alerts],
        "waivers": [waiver.describe() for waiver in monitor.book.waivers],
        "changes": list(monitor.changes),
        "problems": tally.describe_problems(),
        "notices": _notices(monitor),
    }


def _spans(monitor: Monitor, needs_labels: bool, idle: int, period: tuple[int, int] | None, windows: bool) -> Spans:
    calendar = Calendar.of(monitor.model, needs_labels)
    until = calendar.open_bucket_end((monitor.clock.now or 0) + idle // calendar.grain * calendar.grain)
    shown = calendar.windows if windows else {}
    bounds = [(int(calendar.window_start(span, np.array(until))), until) for span in shown.values()]
    return Spans([*shown, "all"], [*bounds, period])


def _versions_seen(monitor: Monitor, period: tuple[int, int] | None) -> list[Entry]:
    since, until = period or (DAWN, NEVER)
    return [
        {"version": name, "first": format_instant(first), "last": format_instant(last)}
        for name, (first, last) in sorted(monitor.versions_seen.items(), key=lambda seen: seen[1])
        if first < until and last >= since
    ]


def _baseline(monitor: Monitor) -> Entry:
    """The period of the first attribute. Another's is longer if it needed more rows, or was re-baselined."""
    baseline = monitor.lanes[0].watches[0].baseline
    if baseline.from_file:
        return {"state": "frozen", "file": monitor.model.baseline.file and monitor.model.baseline.file.name}
    since, until = map(format_instant, baseline.edges) if baseline.edges else (None, None)
    return {"state": "learning" if baseline.sums is None else "frozen", "from": since, "until": until}


def _notices(monitor: Monitor) -> list[str]:
    model, tally = monitor.model, monitor.tally
    notices = [notice for groups in monitor.groups.values() for notice in groups.notices()]
    for view in (lane.view for lane in monitor.watched_lanes):
        if view.overflowed:
            notices.append(f"{view.attribute!r} has more than {MAX_KNOWN_CELLS:,} cells; later ones count as unknown")
        if view.evidence == "sampled" and not view.crossed:
            notices += [f"the sample of {view.attribute!r} may not be random: {doubt}" for doubt in sample_doubts(view)]
    if tally["label_overdue"] > _OVERDUE_SHARE * tally["labelled"]:
        notices.append(
            f"{tally['label_overdue']:,} labels came later than `labels.mature_after` "
            f"({format_duration(model.labels.mature_after)}), up to {format_duration(monitor.longest_label_delay)} "
            "after their prediction. Raise it, or the windows will miss them"
        )
    if monitor.joins.rows_without_id and tally["label_accepted"]:
        notices.append(
            f"{monitor.joins.rows_without_id:,} predictions have no {model.columns.id!r}, so no label can join them"
        )
    if monitor.versions.overflow_rows:
        notices.append(
            f"there are more than {monitor.versions.capacity} model versions; later ones have no gaps of their own"
        )
    return notices
