"""A snapshot's sentences, for a reader who has just been woken."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fairwatch.attribution.case import Sample
from fairwatch.attribution.causes import Cause
from fairwatch.attribution.drift import Drift
from fairwatch.attribution.weighted import level_shares

Snapshot = Mapping[str, Any]
_GOOD_FIT = 0.5
_SUBJECTS = {
    "demographic_parity": "positive-decision rate",
    "intersectional": "rate",
    "tpr": "true-positive rate",
    "fpr": "false-positive rate",
    "predictive_parity": "precision",
    "absolute_error": "mean absolute error",
}


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 1 else f"{round(value, 3) + 0:g}"


def describe_drift(sample: Sample, drift: Drift, index: int, sides: list[str]) -> str:
    """Such as "mean income fell from 52 to 31 for Female", on the side that moved most."""
    side, name, column = (
        int(np.argmax(drift.size[:, index] * (drift.z[:, index] > 3))),
        sample.names[index],
        sample.column(index),
    )
    if len(sides) > 1 and drift.size[:, index].min() > 0.7 * drift.size[side, index]:
        where = f"for {sides[side]}, and much the same for {sides[1 - side]}"
    else:
        where = f"for {sides[side]}"
    if drift.went_missing(index):
        before, after = drift.missing[:, side, index]
        return f"{name} went from {before:.0%} to {after:.0%} missing {where}"
    if column is None:
        means, deviations = drift.means[:, side, index], drift.deviations[:, side, index]
        wider = abs(deviations[1] - deviations[0]) > 2 * abs(means[1] - means[0])
        what, (before, after) = ("the spread of", deviations) if wider else ("mean", means)
        return f"{what} {name} {'rose' if after > before else 'fell'} from {number(before)} to {number(after)} {where}"
    levels = [sample.values(rows, index) for rows in sample.periods]
    shares = level_shares(levels, [rows.sides[side] for rows in sample.periods])[:, 1:-1]
    # A category is only named if it is too common to point at a person.
    common = np.bincount(np.concatenate(levels) + 1)[2:] >= sample.min_support
    if not common.any():
        return f"the mix of {name} changed {where}"
    level = int(np.argmax(np.where(common, np.abs(shares[1] - shares[0]) + 1e-6 * shares[1], -1)))
    before, after = shares[:, level]
    return f"the share with {name} {column.levels[level]} went from {before:.0%} to {after:.0%} {where}"


def describe_cause(cause: Cause, sample: Sample, drift: Drift, fit: float, facts: Snapshot) -> str:
    """A clause that can follow "because"."""
    if cause.source is not None:
        return describe_drift(sample, drift, cause.source, side_names(facts))
    if cause.kind == "labels":
        return "the outcomes changed while the scores did not"
    version = facts["version_change"]
    since = f" since version {version['to']} came in" if version else ""
    if not (sample.numeric or any(column.is_feature for column in sample.columns)):
        return f"the model's output changed{since} (no features are logged, so its inputs may have)"
    if fit < _GOOD_FIT:
        return f"the model's output changed{since} (the logged features do not account for it, but another input may)"
    return f"the model treats the same inputs differently{since}"


def sentence(clause: str, name: str | None = None) -> str:
    """A column's name keeps its case."""
    return (clause if name and clause.startswith(name) else clause[0].upper() + clause[1:]) + "."


def side_names(facts: Snapshot) -> list[str]:
    return [*facts["groups"], "everyone"][: 1 if facts["rule"] == "shift" else 2]


def headline(snapshot: Snapshot, changed: bool, reason: str | None, obstacle: str | None) -> str:
    """`reason` is the top cause's clause."""
    before, after, causes = snapshot["before"], snapshot["after"], snapshot["causes"]
    if after is None:
        return sentence(obstacle or "there is no gap to explain")
    subject = _subject(snapshot)
    if before is None:
        return f"{subject} is {number(after)}, and {obstacle}."
    if not changed:
        return f"{subject} is {number(after)}, not clearly different from the baseline's {number(before)}."
    finding = f"{subject} went from {number(before)} to {number(after)}"
    if reason is None:
        return f"{finding}; the cause is unknown, as {obstacle or 'nothing that is logged accounts for it'}."
    how = "probably" if not causes[0]["certain"] else "mostly" if causes[0]["share"] > 0.5 else "partly"
    return f"{finding}, {how} because {reason}."


def _subject(snapshot: Snapshot) -> str:
    metric, sides = snapshot["metric"], side_names(snapshot)
    rate = _SUBJECTS.get(metric, metric.replace("_", " "))
    return f"The {rate} of {sides[0]}" if len(sides) == 1 else f"The gap in {rate} between {sides[0]} and {sides[1]}"


def next_step(snapshot: Snapshot, changed: bool) -> dict[str, str]:
    top = next((cause for cause in snapshot["causes"] if cause["share"] > 0), None)
    action, text = _step_for(top, snapshot) if top else _step_without_cause(snapshot, changed)
    return {"action": action, "text": text}


def _step_for(cause: Snapshot, snapshot: Snapshot) -> tuple[str, str]:
    since = f" around {snapshot['onset']}" if snapshot["onset"] else ""
    if cause["kind"] == "features":
        text = f"Find what changed in the source of {cause['feature']}{since}, and fix the data."
        return "fix_data", text + ("" if cause["missing"] else " If the new values are right, retrain.")
    if cause["kind"] == "population":
        return "rebaseline", (
            f"Check that the new mix of {cause['feature']} is real and not a coding fault. If it is, and the gap is "
            "acceptable, run `fairwatch rebaseline`; if the gap is not, run `fairwatch retrain`."
        )
    if cause["kind"] == "labels":
        return "retrain", (
            f"Check whether outcomes are recorded differently{since}. If they are right, the model is out of date for "
            "this group: run `fairwatch retrain`."
        )
    version = snapshot["version_change"]
    undo = (
        f"Roll back to version {version['from']}" if version else f"Undo any change of model, threshold or rules{since}"
    )
    return "constrain", f"{undo}. If the change has to stay, constrain its gap with `fairwatch retrain`."


def _step_without_cause(snapshot: Snapshot, changed: bool) -> tuple[str, str]:
    if snapshot["rule"] == "groups_changed":
        return (
            "rebaseline",
            "Check the columns that segments are inferred from. If they are right, run `fairwatch rebaseline`.",
        )
    if changed:
        return (
            "investigate",
            "Look for a release or a data change at that time. `fairwatch snapshots take` tries again.",
        )
    if snapshot["rule"] == "limit":
        return "constrain", (
            "No recent change shows, so this is probably how the model behaves. Look for a fairer one with "
            "`fairwatch retrain`, or record an exception with `fairwatch waive`."
        )
    return "none", "Nothing to do."
