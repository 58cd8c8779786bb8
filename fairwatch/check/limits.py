"""Each gap of a report against its limit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from fairwatch.alerts.lines import limit_for
from fairwatch.check.verdict import Finding, Status
from fairwatch.common.words import some_of
from fairwatch.decode.batch import LABEL, SCORE
from fairwatch.engine.lanes import Lane
from fairwatch.engine.monitor import Monitor
from fairwatch.gaps.rates import RATES, Rate
from fairwatch.gaps.sample import sample_doubts

# A log passes only if its gap is shown to be under this many times the limit.
YELLOW_BAND = 2
_UNKNOWN_SHARE = 0.2
Report = Mapping[str, Any]


@dataclass
class Scope:
    """What is checked, and what the log has."""

    metrics: list[str]  # asked for by name; if none are, those with a limit
    labelled: bool
    scored: bool = False

    def notice(self, frame: pl.DataFrame) -> None:
        self.labelled |= LABEL in frame
        self.scored |= SCORE in frame

    def gates(self, monitor: Monitor) -> Iterator[tuple[Lane, Rate, Finding]]:
        """Each gap to check, with a finding to fill in: skipped if the log cannot have that gap, else inconclusive."""
        for lane in monitor.watched_lanes:
            view = lane.view
            for rate in RATES[view.channel_set]:
                limit = limit_for(rate, monitor.model.alerts)
                if rate.metric in self.metrics if self.metrics else limit is not None:
                    lacks = self._lacks(rate)
                    status: Status = "skipped" if lacks and not self.metrics else "inconclusive"
                    blank = Finding(status, lacks, view.attribute, rate.metric, evidence=view.evidence, limit=limit)
                    yield (
                        lane,
                        rate,
                        replace(blank, decisive=view.evidence != "latent" and not view.assumes_independence),
                    )

    def _lacks(self, rate: Rate) -> str:
        if rate.needs_labels and not self.labelled:
            return "the log has no labels"
        return "the log has no scores" if rate.stratified and not self.scored else ""


def limit_findings(monitor: Monitor, report: Report, scope: Scope) -> Iterator[Finding]:
    gaps = {(gap["attribute"], gap["metric"]): gap for gap in report["gaps"]}
    for lane, rate, blank in scope.gates(monitor):
        if blank.reason:
            yield blank
        elif blank.limit is not None:
            gap = gaps[blank.attribute, rate.metric]
            status, reason = _judged(gap, blank.limit)
            if status == "green" and (doubt := _doubt(lane, gap, report)):
                status, reason = "yellow", f"within the limit, but {doubt}"
            if not blank.decisive:
                status, reason = weakened(status, reason, blank) if gap["value"] is not None else ("skipped", reason)
            figures = {key: gap[key] for key in ("value", "lower", "upper", "groups")}
            yield replace(blank, status=status, reason=reason, **figures)


def weakened(status: Status, reason: str, finding: Finding) -> tuple[Status, str]:
    """Evidence that is not decisive can warn, and no more."""
    latent = finding.evidence == "latent"
    weakness = "segments are not protected groups" if latent else "the cells assume independent attributes"
    return ("yellow", f"{reason}, but {weakness}") if status == "red" else ("skipped", weakness)


def _judged(gap: Report, limit: float) -> tuple[Status, str]:
    if gap["value"] is None:
        return "inconclusive", gap["reason"]
    if gap["lower"] > limit:
        return "red", "over the limit"
    if gap["upper"] <= limit:
        return "green", "within the limit"
    if gap["upper"] <= YELLOW_BAND * limit:
        return "yellow", "may be over the limit"
    cause = "too little data or too weak a proxy" if gap["evidence"] == "proxy" else "too little data"
    return "inconclusive", f"{cause}: may be twice the limit"


def _doubt(lane: Lane, gap: Report, report: Report) -> str | None:
    """What the interval does not cover."""
    if lacking := gap["lacking_support"]:
        return f"there are too few rows to judge {some_of(lacking, 3)}"
    sizes = (size for size in report["sizes"] if size["attribute"] == gap["attribute"] and size["group"] is None)
    if (unknown := sum(size["rows"] for size in sizes) / report["rows"]["accepted"]) > _UNKNOWN_SHARE:
        return f"{unknown:.0%} of the rows have no group"
    if lane.view.layout.weights == "corrected" and (doubts := sample_doubts(lane.view)):
        return f"the sample may not be random: {doubts[0]}"
    return None
