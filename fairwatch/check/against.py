"""A candidate's gaps against the live model's, by the pager's own line.

Signed differences are compared pair by pair, because the headline gap would hide a flip from +0.08 to -0.08.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fairwatch.alerts.lines import Lines
from fairwatch.check.limits import Scope, weakened
from fairwatch.check.verdict import Finding, Status
from fairwatch.common.arrays import Array
from fairwatch.common.normal import Z95, upper_quantile
from fairwatch.engine.lanes import Lane
from fairwatch.engine.monitor import Monitor
from fairwatch.gaps.headline import Measurement
from fairwatch.gaps.moments import Periods
from fairwatch.gaps.rates import Rate

# For a metric with no limit, how far past the line a yellow gap may be, in the units of `Lines`.
_BAND_WITHOUT_LIMIT = 0.1


@dataclass
class Leads:
    """How far each group leads each other one. `figures` is `[value, se, noise, shrinkage][estimator]` for each."""

    figures: dict[tuple[str, ...], Array]
    lines: Lines

    @classmethod
    def of(cls, monitor: Monitor, lane: Lane, rate: Rate) -> "Leads | None":
        model, groups = monitor.model, [monitor.groups[name] for name in lane.view.evidence_of]
        pairs = lane.scope(model, monitor.groups, rate.needs_labels).pairs()
        if not len(pairs) or any(each.unavailable() or each.changed for each in groups):
            return None
        periods = Periods(lane.view, lane.view.fitted(lane.view.timeline.everything)[None])
        measured = Measurement(periods, rate, pairs, model.min_support, model.favourable == "positive")
        table = np.array([[each.value, each.se, each.noise, each.shrinkage] for each in measured.estimators.values()])
        figures: dict[tuple[str, ...], Array] = {}
        for pair in np.flatnonzero(measured.weighted.supported[0]).tolist():
            for flipped in (False, True):
                names = pairs.groups(pair, flipped)
                sides = [*names, "overall"][:: -1 if flipped else 1] if len(names) == 1 else names
                sign = -1 if flipped and measured.weighted.signed else 1
                figures[tuple(sides)] = (table[:, :, 0, pair] * [sign, 1, 1, 1]).T
        return cls(figures, Lines.of(periods, rate, pairs, model.alerts, model.min_support))


class Live:
    """The live model's gaps. They are read at once, since its segments go on to score the candidate's rows."""

    def __init__(self, monitor: Monitor, scope: Scope) -> None:
        self._gaps = {
            (blank.attribute, blank.metric): (blank, Leads.of(monitor, lane, rate))
            for lane, rate, blank in scope.gates(monitor)
        }

    def findings(self, monitor: Monitor, scope: Scope, limits: list[Finding]) -> Iterator[Finding]:
        """The findings on `limits`, softened where the live model is as far over, and those on growth."""
        waiting = {(finding.attribute, finding.metric): finding for finding in limits}
        for lane, rate, blank in scope.gates(monitor):
            key = blank.attribute, blank.metric
            (theirs, live), own = self._gaps[key], Leads.of(monitor, lane, rate)
            if key in waiting:
                yield _inherited(waiting[key], own, live) if own and live else waiting[key]
            if blank.reason:
                continue
            if theirs.reason:
                yield replace(theirs, rule="against", limit=None, reason=f"for the live model, {theirs.reason}")
            else:
                yield _growth(replace(blank, rule="against"), own, live)


def _inherited(finding: Finding, own: Leads, live: Leads) -> Finding:
    """A gap over its limit does not block a candidate that is no worse than what it would replace."""
    if finding.status != "red" or finding.limit is None:
        return finding
    over = {key: figures[:, 0] for key, figures in own.figures.items() if figures[0, 0] > finding.limit}
    for key, (value, se, *_) in over.items():
        if key not in live.figures:
            return finding
        before, before_se = live.figures[key][:2, 0]
        if before + Z95 * before_se < finding.limit or value - before > Z95 * np.hypot(se, before_se):
            return finding
    return replace(finding, status="yellow", reason="over the limit, but not shown to be worse than the live model")


def _growth(blank: Finding, own: Leads | None, live: Leads | None) -> Finding:
    keys = [key for key in own.figures if key in live.figures] if own and live else []
    if not (own and live and keys):
        reason = "it cannot be measured for the same groups in both logs"
        return replace(blank, status="inconclusive" if blank.decisive else "skipped", reason=reason, limit=None)
    # Each is [estimators, leads].
    value, se, noise, shrinkage = np.stack([own.figures[key] for key in keys], -1)
    before, before_se, _, before_shrinkage = np.stack([live.figures[key] for key in keys], -1)
    usual = np.maximum(before, 0)
    line = live.lines.above(usual)
    # The line moves with the live model's estimate, and faster than it where the ratio sets the line.
    slope = np.where(line > usual + live.lines.floor, live.lines.config.baseline_ratio, 1.0)
    spread = np.hypot(se, slope * before_se)
    lower = (value - noise - slope * before_shrinkage - upper_quantile(0.05 / len(keys)) * spread - line).min(0)
    upper = (value + shrinkage + Z95 * spread - line).max(0)
    status, reason = _judged(lower.max(), upper.max(), blank.limit or _BAND_WITHOUT_LIMIT * live.lines.unit)
    # Growth between latent segments would page in production, so it stays red.
    if not blank.decisive and not (status == "red" and blank.evidence == "latent"):
        status, reason = weakened(status, reason, blank)
    worst = int(np.argmax(lower if lower.max() > 0 else upper))
    allowed = float((line - usual)[0, worst])
    return replace(
        blank,
        status=status,
        reason=reason,
        value=float((value - usual)[0, worst]),
        lower=float(lower[worst]) + allowed,
        upper=float(upper[worst]) + allowed,
        limit=allowed,
        groups=list(keys[worst]),
    )


def _judged(lower: float, upper: float, band: float) -> tuple[Status, str]:
    """From the bounds on how far the candidate is past the line."""
    if lower > 0:
        return "red", "worse than the live model"
    if upper <= 0:
        return "green", "within the allowed growth"
    if upper <= band:
        return "yellow", "may be worse than the live model"
    return "inconclusive", "too little data to compare with the live model"
