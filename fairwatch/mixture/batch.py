"""Batch EM: restarts, and the choice of how many groups there are."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.mixture.encoding import MISSING, Encoding, Rows
from fairwatch.mixture.gaussian import Covariance
from fairwatch.mixture.model import Mixture, SharePrior, Statistics

_SCOUT_ROWS, _JUDGE_ROWS = 3000, 20_000
# Restarts stop once this many have reached the best likelihood, to within so many nats a row.
_AGREEING, _SAME = 3, 1e-3
_SCOUT_STEPS = 12
_FINALISTS = 2
# A fit with a smaller group has usually spent a component on a few outliers.
_MIN_GROUP_SHARE = 0.004
_MAX_FULL_COLUMNS = 12


@dataclass(frozen=True)
class Settings:
    groups: int | None = None
    max_groups: int = 8
    criterion: Literal["bic", "aic"] = "bic"
    covariance: Covariance | Literal["auto"] = "auto"
    restarts: int = 8
    tolerance: float = 1e-5
    max_steps: int = 300
    prior: SharePrior | None = None
    seed: int | None = 0


@dataclass
class Fit:
    mixture: Mixture
    statistics: Statistics
    likelihood: float  # mean per row, in scaled units

    def cost(self, criterion: Literal["bic", "aic"]) -> float:
        rows = float(self.statistics.counts.sum())
        penalty = np.log(rows) if criterion == "bic" else 2
        return float(-2 * rows * self.likelihood + penalty * self.mixture.free_parameters)

    @property
    def rank(self) -> tuple[bool, float]:
        return bool(self.mixture.shares.min() >= _MIN_GROUP_SHARE), self.likelihood


def fit_mixture(rows: Rows, encoding: Encoding, settings: Settings) -> Fit:
    """The best fit, largest group first."""
    random = np.random.default_rng(settings.seed)
    everyone = _distinct(rows)
    # Starts are tried on a few rows and the best are refined on more, so all rows are passed over only a few times.
    scouts, judges = (
        everyone if len(everyone[0]) <= size else _distinct(rows[random.choice(len(rows), size, replace=False)])
        for size in (_SCOUT_ROWS, _JUDGE_ROWS)
    )
    covariance = settings.covariance
    if covariance == "auto":
        covariance = "full" if len(rows.numbers) <= _MAX_FULL_COLUMNS else "diagonal"

    def fit(groups: int, tolerance: float) -> Fit:
        blank = Mixture.blank(groups, encoding, covariance, settings.prior)
        scouted: list[Fit] = []
        for attempt in range(settings.restarts if groups > 1 else 1):
            scouted.append(_climb(*scouts, _start(*scouts, blank, random, attempt), 1e-3, _SCOUT_STEPS))
            scouted.sort(key=lambda fit: fit.rank, reverse=True)
            if sum(fit.likelihood > scouted[0].likelihood - _SAME for fit in scouted if fit.rank[0]) >= _AGREEING:
                break
        # A runner-up with the same likelihood is almost surely the same fit.
        rivals = [fit for fit in scouted[1:_FINALISTS] if abs(fit.likelihood - scouted[0].likelihood) > _SAME]
        finalists = (_climb(*judges, fit.mixture, tolerance, settings.max_steps) for fit in (scouted[0], *rivals))
        return _climb(*everyone, max(finalists, key=lambda fit: fit.rank).mixture, tolerance, settings.max_steps)

    if settings.groups:
        best = fit(settings.groups, settings.tolerance)
    else:
        rough = max(settings.tolerance, 3e-4)
        best = fit(1, rough)
        for groups in range(2, min(settings.max_groups, len(everyone[0])) + 1):
            candidate = fit(groups, rough)
            if candidate.rank[0] and candidate.cost(settings.criterion) < best.cost(settings.criterion):
                best = candidate
            elif groups >= len(best.mixture.shares) + 2:
                break
        best = _climb(*everyone, best.mixture, settings.tolerance, settings.max_steps)
    statistics = best.statistics.reordered(np.argsort(-best.mixture.shares, kind="stable"))
    return Fit(best.mixture.maximised(statistics), statistics, best.likelihood)


def beats_one_group(fit: Fit, rows: Rows, encoding: Encoding, settings: Settings) -> bool:
    single = fit_mixture(rows, encoding, replace(settings, groups=1, prior=None))
    return len(fit.mixture.shares) > 1 and fit.cost(settings.criterion) < single.cost(settings.criterion)


def _climb(rows: Rows, counts: Array, mixture: Mixture, tolerance: float, steps: int) -> Fit:
    previous = -np.inf
    for _ in range(max(steps, 1)):
        posterior, likelihoods = mixture.posterior(rows)
        likelihood = float(likelihoods @ counts / counts.sum())
        statistics = mixture.statistics(rows, posterior * counts)
        mixture = mixture.maximised(statistics)
        if abs(likelihood - previous) < tolerance:
            break
        previous = likelihood
    return Fit(mixture, statistics, likelihood)


def _start(rows: Rows, counts: Array, blank: Mixture, random: np.random.Generator, attempt: int) -> Mixture:
    """Even attempts start from k-means; odd ones from random rows, with the columns weighted at random."""
    columns = [*np.nan_to_num(rows.numbers)[:, None], *(_indicators(levels) for levels in rows.levels)]
    emphasis = random.exponential(size=len(columns)) if attempt % 2 else np.ones(len(columns))
    points = np.concatenate([part * weight for part, weight in zip(columns, emphasis, strict=True)]).T
    groups = len(blank.shares)
    centres = points[random.choice(len(points), 1, p=counts / counts.sum())]
    for _ in range(groups - 1):
        odds = counts * (_distances(points, centres).min(0) + 1e-9)
        centres = np.concatenate([centres, points[random.choice(len(points), 1, p=odds / odds.sum())]])
    for _ in range(1 if attempt % 2 else 6):
        members = (_distances(points, centres).argmin(0) == np.arange(groups)[:, None]) * counts
        centres = members @ points / np.maximum(members.sum(1, keepdims=True), 1)
    return blank.maximised(blank.statistics(rows, members + 0.02 * counts / groups))


def _indicators(levels: Array) -> Array:
    indicators: Array = levels == np.arange(MISSING + 1, min(levels.max(), 20) + 1)[:, None]
    return indicators


def _distances(points: Array, centres: Array) -> Array:
    squared: Array = np.einsum("nd,nd->n", points, points) - 2 * centres @ points.T + (centres**2).sum(1)[:, None]
    return np.maximum(squared, 0)


def _distinct(rows: Rows) -> tuple[Rows, Array]:
    """Equal rows once, with their counts: categorical data shrinks many times over."""
    table = np.concatenate([np.nan_to_num(rows.numbers, nan=1e3), rows.levels])
    fingerprints = np.einsum("d,dn->n", np.random.default_rng(0).normal(size=len(table)), table)
    if len(np.unique(fingerprints[:_SCOUT_ROWS])) > 0.95 * _SCOUT_ROWS:
        return rows, np.ones(len(rows))
    _, first, counts = np.unique(fingerprints, return_index=True, return_counts=True)
    return rows[first], counts.astype(np.float64)
