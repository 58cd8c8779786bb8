"""An alert in one plain sentence."""

from collections.abc import Mapping
from typing import Any

from fairwatch.alerts.signal import Signal

_RATES = {
    "demographic_parity": "positive-decision rate",
    "intersectional": "rate",
    "tpr": "true-positive rate",
    "fpr": "false-positive rate",
    "predictive_parity": "precision",
    "mean_prediction": "mean prediction",
    "mean_error": "mean error",
    "absolute_error": "mean absolute error",
}


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if abs(value) < 100 else f"{value:,.0f}"


def interval(found: Mapping[str, Any]) -> str:
    return "" if found["value"] is None else f"{figure(found['lower'])} to {figure(found['upper'])}"


def summary(signal: Signal) -> str:
    if signal.rule == "groups_changed":
        return (
            f"The segments of {signal.attribute} no longer mean what they did, so they are not compared with the "
            "baseline. Check the columns that they are inferred from, or re-baseline."
        )
    rate, value, groups = _RATES.get(signal.metric), figure(signal.value), signal.groups
    if signal.rule == "shift":
        return f"The {rate} of {groups[0]} moved from {figure(signal.baseline)} to {value}."
    if signal.relative:
        (before, now), other = signal.ratios, groups[groups[0] == signal.worse_off]
        return (
            f"{signal.worse_off} gets the favourable decision {now:.0%} as often as {other}; "
            f"in the baseline it was {before:.0%}."
        )
    if signal.metric == "calibration":
        finding = f"The calibration curves of {groups[0]} and {groups[1]} are {value} apart"
    elif len(groups) == 1:
        finding = f"The {rate} of {groups[0]} is {value} away from the overall one"
    else:
        finding = f"The {rate} of {groups[0]} is {value} above that of {groups[1]}"
    if signal.rule == "limit":
        return f"{finding}; the limit is {signal.line:g}."
    usual = signal.baseline or 0.0
    return f"{finding}; in the baseline it was {figure(abs(usual))}{' the other way' if usual < -5e-4 else ''}."
