"""From the parts of each side's change to the causes of the gap's change."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fairwatch.attribution.case import CLEAR, SUGGESTIVE, Sample
from fairwatch.attribution.drift import Drift
from fairwatch.attribution.side import Effect, Parts, Side
from fairwatch.attribution.surrogate import Surrogate
from fairwatch.attribution.targets import SIGNS, Target, gap_change, target_for
from fairwatch.attribution.weighted import mean_change, z_of

Kind = Literal["population", "features", "model", "labels"]
_LEAST_SHARE = 0.05
# Standard errors know nothing of the surrogate's own faults. This share of an effect is added for them.
_METHOD_ERROR = 0.1


@dataclass
class Cause:
    kind: Kind
    source: int | None  # an index into the sample's inputs
    effect: float
    se: float
    z: float
    certain: bool = True


def find_causes(sample: Sample, metric: str, change: float, drift: Drift, surrogate: Surrogate) -> list[Cause]:
    """Ranked by their share of `change`, which is measured on all rows. What they leave is unexplained."""
    target, parts = target_for(sample, metric, surrogate), Parts()
    for side in range(len(sample.before.sides)):
        parts.add(Side(sample, side, target, surrogate, drift).split(), SIGNS[side])
    seen, variance = gap_change(sample, target.outcome, target.counted)
    # The calibration gap has no sign, so its causes are scaled from the signed change that stands in for it.
    scale = change / seen if metric == "calibration" and seen else 1.0
    found = _suspects(sample, parts, drift, target, seen)
    if target.labels != "none":
        found = _with_labels(sample, found, target, Effect(seen, variance))
    found = [
        replace(
            cause, effect=cause.effect * scale, se=float(np.hypot(cause.se, _METHOD_ERROR * cause.effect) * abs(scale))
        )
        for cause in found
        if abs(cause.effect * scale) >= _LEAST_SHARE * abs(change)
    ]
    found.sort(key=lambda cause: -cause.effect / change)
    sure = [cause for cause in found if cause.z > CLEAR and abs(cause.effect) > SUGGESTIVE * cause.se]
    if sum(cause.effect / change for cause in sure) >= 0.3:
        return sure
    likely = [cause for cause in found if cause not in sure and cause.z > SUGGESTIVE and cause.effect / change > 0.3]
    return sorted(
        [*sure, *(replace(cause, certain=False) for cause in likely[:1])], key=lambda own: -own.effect / change
    )


def _suspects(sample: Sample, parts: Parts, drift: Drift, target: Target, seen: float) -> list[Cause]:
    moved = [effect for effect in parts.inputs.values() if effect.z > CLEAR]
    _share_out(moved, parts)
    if target.labels == "subtract":
        _limit_to([*moved, parts.model], seen - sum(effect.size for effect in parts.mixes.values()))
    for index, effect in parts.mixes.items():
        parts.inputs.setdefault(index, Effect()).add(effect)
    causes = [_cause("model", None, parts.model)]
    for index, effect in parts.inputs.items():
        column = sample.column(index)
        if column is None or (column.is_feature and drift.went_missing(index)):
            causes.append(_cause("features", index, effect))
        elif column.describes_everyone:
            causes.append(_cause("population", index, effect))
    return causes


def _share_out(moved: list[Effect], parts: Parts) -> None:
    """Inputs act together too, which curves that add up cannot show. That goes to those which moved, in proportion.

    It is what the curves do jointly and, if the model has not changed, what they miss by more than chance.
    """
    missed = 0.0
    if parts.model.z <= CLEAR:
        missed = np.sign(parts.model.size) * max(abs(parts.model.size) - np.sqrt(parts.model.variance), 0)
    total = sum(abs(effect.size) for effect in moved)
    for effect in moved if total else ():
        extra = abs(effect.size) * float(np.clip((parts.interaction.size + missed) / total, -1, 1))
        effect.size, effect.variance = effect.size + extra, effect.variance + (extra / 4) ** 2
    parts.model.size -= missed * bool(total)


def _limit_to(effects: list[Effect], seen: float) -> None:
    """Scores that move do no harm to calibration where the outcomes move with them."""
    effects = [effect for effect in effects if effect.z > CLEAR]
    harmful = sum(effect.size for effect in effects if effect.size * seen > 0)
    for effect in effects:
        factor = min(seen / harmful, 1) if effect.size * seen > 0 else 0
        effect.size, effect.variance = effect.size * factor, effect.variance * factor**2


def _with_labels(sample: Sample, found: list[Cause], target: Target, seen: Effect) -> list[Cause]:
    """What changed among the labelled rows, though not among all rows, is due to the labels."""
    others = [cause for cause in found if cause.z > CLEAR and abs(cause.effect) > SUGGESTIVE * cause.se]
    se = float(np.sqrt(seen.variance))
    if target.labels == "other" and others:
        total = sum(abs(cause.effect) for cause in others)
        return [replace(own, effect=seen.size * abs(own.effect) / total, se=se, certain=False) for own in others]
    rest = seen.size - sum(cause.effect for cause in others)
    return [*found, Cause("labels", None, rest, se, _relabelling_z(sample, alone=not others))]


def _relabelling_z(sample: Sample, alone: bool) -> float:
    """How clearly the outcomes changed against the predictions, in level or in slope, on either side.

    Predictions that moved would show the same, so beside another cause the outcomes' own rate must have moved too.
    """
    scored = not any(np.isnan(rows.score).all() for rows in sample.periods)
    predictions = [rows.score if scored else rows.decision for rows in sample.periods]
    errors = [rows.label - own for rows, own in zip(sample.periods, predictions, strict=True)]
    levels, centre = [np.nan_to_num(own) for own in errors], np.nanmean(predictions[0])
    slopes = [level * np.nan_to_num(own - centre) for level, own in zip(levels, predictions, strict=True)]
    sides = zip(sample.before.sides * ~np.isnan(errors[0]), sample.after.sides * ~np.isnan(errors[1]), strict=True)
    labels = [np.nan_to_num(rows.label) for rows in sample.periods]
    level, slope, own = np.transpose(
        [[z_of(*mean_change(of, side)) for of in (levels, slopes, labels)] for side in sides]
    )
    return float(np.minimum(np.maximum(level, slope), np.inf if alone else own).max())


def _cause(kind: Kind, source: int | None, effect: Effect) -> Cause:
    return Cause(kind, source, float(effect.size), float(np.sqrt(effect.variance)), effect.z)
