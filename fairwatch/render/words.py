"""The report's terms, for a reader who is not a statistician."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fairwatch.common.times import DAY, HOUR, MINUTE, SECOND, format_instant, parse_instant
from fairwatch.groups.segments import MIN_AGREEMENT

Entry = Mapping[str, Any]

METRICS = {
    "demographic_parity": "Positive-decision rate",
    "disparate_impact": "Ratio of favourable decisions",
    "tpr": "True-positive rate",
    "fpr": "False-positive rate",
    "equalized_odds": "Larger error-rate gap",
    "predictive_parity": "Precision",
    "calibration": "Calibration",
    "tpr_estimated": "Estimated true-positive rate",
    "fpr_estimated": "Estimated false-positive rate",
    "intersectional": "Cell against everyone",
    "mean_prediction": "Mean prediction",
    "mean_error": "Mean error",
    "absolute_error": "Mean absolute error",
    "segments": "Meaning of the segments",
}
EVIDENCE = {
    "observed": "The group is logged on each row, so gaps are measured directly.",
    "sampled": "The group is known for a random sample of rows. Gaps are corrected by that sample, and their "
    "intervals hold as long as it really is random.",
    "proxy": "The group is only a probability. The interval spans two ways of estimating the gap, and the truth can "
    "lie outside it if the probabilities are off.",
    "latent": "No attribute is logged. These are segments of similar rows, not protected groups: a gap that grows is "
    "real, but a small one does not show that the model is fair.",
}
CAUSES = {
    "population": "The mix of people changed",
    "features": "An input changed",
    "model": "The model changed",
    "labels": "The outcomes changed",
}
_ACTIONS = {
    "fix_data": "Fix the data",
    "rebaseline": "Re-baseline",
    "constrain": "Undo or constrain",
    "none": "Nothing",
}
_WEAK_AUC = 0.7
_SURPRISING_DRIFT = 0.5


@dataclass
class Finding:
    tone: str
    verdict: str
    text: str


def metric_name(metric: str) -> str:
    return METRICS.get(metric, metric)


def rate_name(rate: str) -> str:
    return metric_name({"positive_rate": "demographic_parity", "precision": "predictive_parity"}.get(rate, rate))


def action_name(action: str) -> str:
    return _ACTIONS.get(action, action.replace("_", " ").capitalize())


def crossed_name(name: str) -> str:
    return name.replace("*", " \N{MULTIPLICATION SIGN} ")


def signed(value: float | None) -> str:
    if value is None:
        return "not measured"
    text = f"{value:+.3f}" if abs(value) < 100 else f"{value:+,.0f}"
    return text[1:] if text[1:] == "0.000" else text.replace("-", "\N{MINUS SIGN}")


def percent(share: float | None) -> str:
    return "not known" if share is None else f"{round(share * 100)}%"


def when(instant: str | int) -> str:
    text = format_instant(parse_instant(instant) if isinstance(instant, str) else instant)
    return f"{text[:10]} {text[11:16]} UTC"


def readable_times(text: str) -> str:
    return re.sub(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d):\d\dZ", r"\1 \2 UTC", text)


def period_name(report: Entry, window: str) -> str:
    """A review narrows the window `all` to its period."""
    if window != "all":
        return f"last {window}"
    return "the period" if any(report.get("period", {}).get(edge) for edge in ("from", "to")) else "all rows"


def between(start: str, end: str) -> str:
    return f"{when(start).removesuffix(' UTC')} to {when(end).removeprefix(when(start)[:11])}"


def roughly(span: int) -> str:
    for size, unit in ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if span >= 2 * size:
            return f"{span // size} {unit}"
    return f"{max(span, 0) // SECOND} s"


def problem_in_words(problem: Entry) -> str:
    return f"{'rejected' if problem['rejected'] else 'kept'} {problem['rows']:,} rows, first at {problem['first']}"


def compared_groups(gap: Entry) -> str:
    return (" vs " if gap["metric"] == "calibration" else " above ").join(gap["groups"])


def health_findings(health: Entry) -> list[Finding]:
    """How far inferred groups can be believed."""
    findings = _segment_findings(health) if "separation" in health else []
    if (auc := health.get("auc")) is not None:
        strong = auc >= _WEAK_AUC
        text = f"The other columns tell the true groups apart {'well' if strong else 'poorly'} "
        text += f"(AUC {auc:.2f}; 0.5 is a coin toss, 1 is perfect)."
        findings.append(Finding(*(("green", "Informative") if strong else ("yellow", "Weak")), text))
    return findings


def _segment_findings(health: Entry) -> list[Finding]:
    apart = f"(separation {health['separation']:.1f}; reliable from {health['minimum_separation']:.1f})."
    agreed = f"(agreement with the first fit {health['agreement']:.0%}; at least {MIN_AGREEMENT:.0%} is needed)"
    findings = [
        Finding("green", "Distinct", f"Rows fall clearly into one segment or another {apart}")
        if health["separation"] >= health["minimum_separation"]
        else Finding("yellow", "Overlapping", f"Some segments blur together, which can shrink their gap {apart}"),
        Finding("red", "Changed", f"The segments no longer mean what they did {agreed}, so the baseline is set aside.")
        if health["changed"]
        else Finding("green", "Stable", f"The segments still mean what they did {agreed}."),
    ]
    if health["provisional"]:
        findings.append(Finding("yellow", "Provisional", "They come from few rows, and will be found again on more."))
    if not health["identifiable"]:
        findings.append(Finding("yellow", "Ambiguous", "Other ways to split the rows fit these columns as well."))
    if health["likelihood_drift"] > _SURPRISING_DRIFT:
        findings.append(Finding("yellow", "Drifting", "New rows look unlike those that the segments were found in."))
    return findings
