"""What an operator can do to a monitor's baseline and alerts. Each act is recorded with its reason."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, get_args

import polars as pl

from fairwatch.alerts.baseline import Baseline
from fairwatch.alerts.book import Waiver
from fairwatch.alerts.steps import support_of
from fairwatch.common.errors import InputError
from fairwatch.common.persist import stored
from fairwatch.common.times import DAWN, format_instant
from fairwatch.config.alerts import Metric
from fairwatch.decode.batch import ARRIVAL, ID, TIME
from fairwatch.engine.lanes import Lane
from fairwatch.engine.monitor import Monitor


def record_change(monitor: Monitor, time: int, action: str, **details: Any) -> None:
    monitor.changes.append({"time": format_instant(time), "action": action, **details})


@stored
@dataclass
class Rebaseline:
    """Accept the present behaviour as normal, for one attribute and its intersections or for all.

    Without `since`, the new baseline is what followed the latest open alert, or else the latest `baseline.first`.
    """

    time: int
    reason: str
    attribute: str | None = None
    since: int | None = None

    def check(self, monitor: Monitor) -> None:
        _require_reason(self.reason)
        if self.attribute is not None and self.attribute not in monitor.groups:
            raise InputError(f"{self.attribute!r} is not one of the attributes ({', '.join(monitor.groups)})")
        if monitor.clock.now is None:
            raise InputError("the model has no rows yet, so it has no baseline to replace")

    def apply(self, monitor: Monitor) -> None:
        now, first = monitor.clock.now or 0, monitor.model.baseline.first
        lanes = [lane for lane in monitor.lanes if self.attribute in (None, *lane.view.evidence_of)]
        names = {lane.view.attribute for lane in lanes}
        signals = [alert.signal for alert in monitor.book.open if alert.signal.attribute in names]
        began = [signal.onset or signal.time for signal in signals if signal.severity == "page"]
        began = began or [signal.time for signal in signals if signal.rule != "limit"]
        since = max(began, default=now - first) if self.since is None else self.since
        for name in names & set(monitor.groups):
            monitor.groups[name].rebaseline(now)
        for lane in lanes:
            # Segments that are being found anew have no past to take a baseline from.
            comparable = all(monitor.groups[name].comparable for name in lane.view.evidence_of)
            start, span = (since, min(first, now - since)) if comparable and since < now else (max(since, now), first)
            for watch in lane.watches:
                watch.restart(Baseline(span, start))
            monitor.book.release(lane.view.attribute, now)
        record_change(
            monitor, self.time, "rebaseline", attribute=self.attribute, since=format_instant(since), reason=self.reason
        )
        monitor.settle()


@stored
@dataclass
class Waive:
    """Raise no alerts for a known gap until a date. It is still measured, and alerts again afterwards."""

    time: int
    waiver: Waiver

    def check(self, monitor: Monitor) -> None:
        _require_reason(self.waiver.reason)
        names = list(dict.fromkeys(lane.view.attribute for lane in monitor.lanes))
        for value, known in ((self.waiver.attribute, names), (self.waiver.metric, get_args(Metric))):
            if value is not None and value not in known:
                raise InputError(f"{value!r} is not one of {', '.join(known)}")

    def apply(self, monitor: Monitor) -> None:
        monitor.book.waive(self.waiver, DAWN if monitor.clock.now is None else monitor.clock.now)
        record_change(monitor, self.time, "waive", **self.waiver.describe())


def adopt_baseline(monitor: Monitor, frames: Iterable[pl.DataFrame]) -> None:
    """Freeze a new monitor's baseline from reference rows. The groups fitted on them carry over."""
    scratch = Monitor.of(monitor.name, monitor.model)
    scratch.groups = monitor.groups
    for frame in frames:
        arrived = frame.with_columns(pl.lit(0, pl.Int64).alias(ARRIVAL), pl.lit(0, pl.Int64).alias(TIME))
        scratch.add_unless_known(arrived.drop(ID, strict=False))
    if scratch.tally["accepted"] < 2 * monitor.model.min_support:
        raise InputError(f"{monitor.model.baseline.file}: {scratch.tally['accepted']} rows are too few for a baseline")
    scratch.settle(finished=True)
    monitor.sample = scratch.sample.as_file_baseline(scratch.draw_size, scratch.sampled_fields)
    for lane, fitted in zip(monitor.lanes, scratch.lanes, strict=True):
        _adopt(lane, fitted, has_labels=scratch.tally["labelled"] > 0)


def _adopt(lane: Lane, fitted: Lane, has_labels: bool) -> None:
    """Rates for which the file has no labels, or no groups, take their baseline from the first period instead."""
    lane.view.known_cells, lane.view.guessed_cells = fitted.view.known_cells, fitted.view.guessed_cells
    sums = fitted.view.timeline.everything
    for watch in lane.watches:
        supported = support_of(lane.view, sums[None], watch.needs_labels)[0] and sums[1:].any()
        if supported and (has_labels or not watch.needs_labels):
            watch.baseline = Baseline(watch.baseline.span, DAWN, DAWN, sums, from_file=True)


def _require_reason(reason: str) -> None:
    if not 0 < len(reason.strip()) <= 1000:
        raise InputError("give a reason, of at most 1,000 characters; it is kept for the record")
