"""A stand-in for the user's model: one curve for each input, added up.

It is fitted on both periods, so that it knows the values which the baseline never saw. Each side has an offset of its
own in the later period. The offsets are left out of the result: they only keep a change of model out of the curves.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from fairwatch.attribution.case import Rows, Sample
from fairwatch.attribution.drift import Drift, finite
from fairwatch.attribution.weighted import chi_square_z
from fairwatch.common.arrays import Array, divide

# The inputs that are tried: those that moved most, and then those most related to the prediction.
_MOST_MOVED, _MOST_INPUTS, _MOST_BY_SIDE = 12, 36, 4
_MOVED, _RELEVANT = 3.0, 4.0
# The share of the baseline's variance that an input must explain, for its drift to be taken as a cause.
_MATERIAL, _MATERIAL_BY_SIDE = 0.002, 0.01
_COMMON_LEVELS, _LEVEL_ROWS = 30, 10
_KNOTS = np.array([0.002, 0.03, 0.12, 0.25, 0.38, 0.5, 0.62, 0.75, 0.88, 0.97, 0.998])
# Where the data cannot tell a curve from an offset, as when a whole group lost an input that matters, the curve wins.
_CURVE_RIDGE, _OFFSET_RIDGE = 0.02, 1.0
_NEWTON_STEPS = 7


@dataclass
class Surrogate:
    """Lists hold the two periods. The index is a log-odds, or a regression's prediction."""

    inputs: list[int]
    terms: list[Array]  # [inputs, rows]
    index: list[Array]
    fit: float  # the share of the baseline's variance in prediction that it reproduces

    @classmethod
    def of(cls, sample: Sample, drift: Drift) -> "Surrogate":
        scored = all(np.isnan(rows.score).mean() < 0.1 for rows in sample.periods)
        target = np.concatenate([rows.score if scored else rows.decision for rows in sample.periods]).astype(float)
        usable, earlier = ~np.isnan(target), len(sample.before)
        target = np.nan_to_num(target)
        linear = logit(np.clip(target, 0.002, 0.998)) if scored and not sample.regression else target
        bases = {index: _basis(sample, index) for index in _candidates(sample, drift, linear)}
        offsets = _offsets(sample.before, sample.after)
        by_side = _curves_by_side(sample, drift, bases, linear[:earlier], usable[:earlier])
        bases = _without_markers(sample, drift, bases, linear[:earlier], usable[:earlier]) | by_side
        bases = _relevant(bases, offsets, linear, usable)
        design = np.concatenate([offsets, *bases.values()])
        ridge = np.where(np.arange(len(design)) < len(offsets), _OFFSET_RIDGE, _CURVE_RIDGE)
        ridge[0] = 1e-6
        if sample.regression:
            weights = _solved(design, usable * 1.0, target, ridge)
        else:
            weights = fit_logistic(design, target, usable, ridge)
        parts = np.split(weights, np.cumsum([len(offsets), *map(len, bases.values())]))[1:]
        terms = np.array([part @ own for part, own in zip(parts, bases.values(), strict=False)])
        terms = terms.reshape(len(bases), len(target))
        index = weights[0] + terms.sum(0)
        known = usable & (np.arange(len(target)) < earlier)
        errors = target - (index if sample.regression else expit(index))
        fit = max(1 - float(divide(errors[known].var(), target[known].var(), 1)), 0)
        return cls(list(bases), np.split(terms, [earlier], axis=1), np.split(index, [earlier]), fit)


def fit_logistic(design: Array, target: Array, usable: Array, ridge: Array) -> Array:
    """Reweighted least squares, for a target anywhere from 0 to 1. `design` is `[columns, rows]`."""
    index = logit((target + 0.25) / 1.5)
    for _ in range(_NEWTON_STEPS):
        chance = expit(index)
        slope = np.maximum(chance * (1 - chance), 1e-3)
        weights = _solved(design, slope * usable, index + (target - chance) / slope, ridge)
        index = weights @ design
    return weights


def _solved(design: Array, weights: Array, target: Array, ridge: Array) -> Array:
    root = np.sqrt(weights)
    scaled = design * root
    return np.asarray(np.linalg.solve(scaled @ scaled.T + np.diag(ridge), scaled @ (target * root)))


def _offsets(before: Rows, after: Rows) -> Array:
    later = np.vstack([np.ones(len(after)), divide(after.sides, after.sides.sum(0))])
    return np.vstack([np.ones(len(before) + len(after)), np.pad(later, ((0, 0), (len(before), 0)))])


def _candidates(sample: Sample, drift: Drift, target: Array) -> list[int]:
    """Those that moved come last, so that of two inputs which say the same, the one that moved is kept."""
    moved = drift.z.max(0)
    chosen = np.arange(len(moved))
    if len(moved) > _MOST_INPUTS:
        own = target[: len(sample.before)] - target[: len(sample.before)].mean()
        related = np.array([_relation(sample, index, own) for index in range(len(moved))])
        related[np.argsort(-moved)[: min(_MOST_MOVED, int((moved > _MOVED).sum()))]] = np.inf
        chosen = np.argsort(-related)[:_MOST_INPUTS]
    return sorted(chosen.tolist(), key=lambda index: max(moved[index], _MOVED))


def _relation(sample: Sample, index: int, centred: Array) -> float:
    """The sum of squares that an input explains alone, beyond chance."""
    values = sample.values(sample.before, index)
    if sample.column(index):
        counts = np.bincount(values + 1)
        explained = divide(np.bincount(values + 1, centred) ** 2, counts).sum()
        return float(explained - (np.count_nonzero(counts) - 2) * centred.var())
    present = ~np.isnan(values)
    own = finite(values[present])
    own -= divide(own.sum(), len(own))
    return float(divide((own @ centred[present]) ** 2, own @ own))


def _basis(sample: Sample, index: int) -> Array:
    """`[columns, rows of both periods]`: a ramp between each two knots, or a flag for each common category."""
    values = np.concatenate([sample.values(rows, index) for rows in sample.periods])
    if sample.column(index):
        codes, counts = np.unique(values, return_counts=True)
        common = np.argsort(-counts, kind="stable")[1:_COMMON_LEVELS]
        return np.asarray(values == codes[common[counts[common] >= _LEVEL_ROWS], None], float)
    values, missing = finite(values), np.isnan(values)
    ordered = np.sort(values[~missing])
    if not len(ordered):
        return np.zeros((0, len(values)))
    # Distinct values give knots too, for an input that is mostly 0.
    distinct = np.unique(ordered)
    knots = np.union1d(ordered[(_KNOTS * len(ordered)).astype(int)], distinct[np.arange(1, 5) * len(distinct) // 5])
    ramps = np.clip((np.where(missing, np.median(ordered), values) - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1)
    return np.vstack([ramps, missing]) if missing.any() else ramps


def _without_markers(
    sample: Sample, drift: Drift, bases: dict[int, Array], target: Array, usable: Array
) -> dict[int, Array]:
    """An input that drifted marks the later rows, so it could take the blame for anything that happened to them.

    It keeps its curve only if it mattered in the baseline too, or never varied there.
    """
    varied = {index: _varied(own[:, : len(target)]) for index, own in bases.items()}
    moved = [index for index, own in varied.items() if len(own) and drift.z[:, index].max() > _MOVED]
    mattered = _relevant(varied, np.ones((1, len(target))), target, usable, _MATERIAL) if moved else {}
    # Going missing can matter all the same, where a gap in the data is refused outright.
    return bases | {
        index: _missing_flag(sample, index)[: int(drift.went_missing(index))]
        for index in moved
        if index not in mattered
    }


def _curves_by_side(
    sample: Sample, drift: Drift, bases: dict[int, Array], target: Array, usable: Array
) -> dict[int, Array]:
    """Wider bases for the inputs that moved and that, in the baseline, counted for more on one side than elsewhere.

    With one curve for all, a shift for everyone that hits one group would pass for a change of model.
    """
    members = np.hstack([_membership(rows) for rows in sample.periods])
    moved = np.argsort(-drift.z.max(0))[:_MOST_BY_SIDE].tolist()
    crossed = {
        index: (members[:, None] * bases[index]).reshape(-1, members.shape[1])
        for index in moved
        if index in bases and drift.z[:, index].max() > _MOVED
    }
    if not crossed:
        return {}
    earlier = len(target)
    common = np.vstack([np.ones(earlier), *(own[:, :earlier] for own in (members, *bases.values()))])
    tried = {index: _varied(own[:, :earlier]) for index, own in reversed(crossed.items())}
    found = _relevant(tried, common, target, usable, _MATERIAL_BY_SIDE)
    return {index: np.vstack([bases[index], crossed[index]]) for index in found}


def _membership(rows: Rows) -> Array:
    """From 0 to 1, whatever the scale of the weights. The floor keeps out the rows of other groups."""
    total = rows.sides.sum(0)
    return divide(rows.sides, np.maximum(total, total.mean() / 2))


def _varied(basis: Array) -> Array:
    return np.asarray(basis[np.ptp(basis, axis=1) > 0])


def _missing_flag(sample: Sample, index: int) -> Array:
    return np.array([np.concatenate([sample.missing(rows, index) for rows in sample.periods])], float)


def _relevant(
    bases: dict[int, Array], offsets: Array, target: Array, usable: Array, least_share: float = 0.0
) -> dict[int, Array]:
    """Drops, in order, each input that adds nothing to the others."""
    bases = {index: own for index, own in bases.items() if len(own)}
    design = np.concatenate([offsets, *bases.values()]) * usable
    inverse = np.linalg.inv(design @ design.T + 1e-4 * np.eye(len(design)))
    centred = (target - target[usable].mean()) * usable
    weights = inverse @ (design @ centred)
    noise = ((centred - weights @ design) ** 2).sum() / max(usable.sum() - len(design), 1)
    noise = max(noise, 1e-3 * centred.var(), 1e-18)
    kept, start = {}, len(offsets)
    for index, basis in bases.items():
        own = slice(start, start := start + len(basis))
        pull = np.linalg.solve(inverse[own, own], inverse[own]).T
        gain = weights[own] @ np.linalg.solve(inverse[own, own], weights[own])
        if chi_square_z(gain / noise, len(basis)) > _RELEVANT and gain >= least_share * (centred @ centred):
            kept[index] = basis
        else:
            weights, inverse = weights - pull @ weights[own], inverse - pull @ inverse[own]
    return kept
