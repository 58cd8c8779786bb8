"""Each metric as a mean over rows, and as what the surrogate expects of those rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from fairwatch.attribution.case import Rows, Sample
from fairwatch.attribution.surrogate import Surrogate, fit_logistic
from fairwatch.attribution.weighted import mean_change
from fairwatch.common.arrays import Array

# What the labels do: nothing; pick the rows that count; subtract from the score; or something less simple.
LabelRole = Literal["none", "select", "subtract", "other"]
SIGNS = (1, -1)


@dataclass
class Target:
    """Lists hold the two periods."""

    labels: LabelRole
    outcome: list[Array]  # its mean over the counted rows is the rate
    counted: list[Array]
    output: list[Array]  # the model's own part in the outcome
    expected: Callable[[Array], Array]  # that part, from the surrogate's index


def counted_rows(rows: Rows, metric: str) -> Array:
    both = ~np.isnan(rows.label) & ~np.isnan(rows.score)
    by_metric = {
        "tpr": rows.label == 1,
        "fpr": rows.label == 0,
        "predictive_parity": ~np.isnan(rows.label) & (rows.decision == 1),
        "calibration": both,
        "mean_error": both,
        "absolute_error": both,
    }
    return np.asarray(by_metric.get(metric, np.ones(len(rows), bool)))


def target_for(sample: Sample, metric: str, surrogate: Surrogate) -> Target:
    counted = [counted_rows(rows, metric) for rows in sample.periods]
    scores = [np.nan_to_num(rows.score) for rows in sample.periods]
    labels = [np.nan_to_num(rows.label) for rows in sample.periods]
    errors = [score - label for score, label in zip(scores, labels, strict=True)]
    if metric == "calibration":
        return _calibration(sample, scores, errors, counted)
    if metric == "mean_error":
        return Target("subtract", errors, counted, scores, np.asarray)
    if metric == "absolute_error":
        return Target("other", [np.abs(own) for own in errors], counted, scores, np.asarray)
    if sample.regression:
        return Target("none", scores, counted, scores, np.asarray)
    decisions = [rows.decision.astype(float) for rows in sample.periods]
    expected = _decision_rule(surrogate.index[0], decisions[0])
    if metric == "predictive_parity":
        return Target("other", labels, counted, decisions, expected)
    return Target("select" if metric in ("tpr", "fpr") else "none", decisions, counted, decisions, expected)


def gap_change(sample: Sample, values: list[Array], counted: list[Array]) -> tuple[float, float]:
    """How much the difference between the sides' means changed, and the variance of that."""
    sides = zip(sample.before.sides * counted[0], sample.after.sides * counted[1], strict=True)
    changes = [mean_change(values, weights) for weights in sides]
    return sum(sign * own[0] for sign, own in zip(SIGNS, changes, strict=False)), sum(own[1] for own in changes)


def _decision_rule(index: Array, decisions: Array) -> Callable[[Array], Array]:
    """The baseline's chance of a positive decision: nearly a step, where the surrogate is exact."""
    design = np.array([np.ones(len(index)), index])
    level, slope = fit_logistic(design, decisions, np.ones(len(index), bool), np.full(2, 1e-3))
    return lambda index: expit(level + slope * index)


def _calibration(sample: Sample, scores: list[Array], errors: list[Array], counted: list[Array]) -> Target:
    """A curve can part from the other by its level or by its tilt. The level, unless the tilt changed far more."""
    tilts = [error * np.sign(score - 0.5) for error, score in zip(errors, scores, strict=True)]
    if 1.5 * abs(gap_change(sample, errors, counted)[0]) >= abs(gap_change(sample, tilts, counted)[0]):
        return Target("subtract", errors, counted, scores, expit)
    return Target("subtract", tilts, counted, [np.abs(own - 0.5) for own in scores], lambda at: np.abs(expit(at) - 0.5))
