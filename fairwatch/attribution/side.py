"""Splits the change in one side's rate: first the mix of categories, then each input, then the model."""

from dataclasses import dataclass, field

import numpy as np

from fairwatch.attribution.case import CLEAR, Sample
from fairwatch.attribution.drift import Drift
from fairwatch.attribution.surrogate import Surrogate
from fairwatch.attribution.targets import Target
from fairwatch.attribution.weighted import (
    Pair,
    Ranked,
    chi_square_z,
    effective_rows,
    level_shares,
    mean_change,
    mix_change_z,
    normalised,
    z_of,
)
from fairwatch.common.arrays import Array, divide

_MOST_MIXES, _FEWEST_WHOLE_ROWS = 4, 100
# With less in common than this, reweighting would rest on a few rows. The surrogate's curve speaks instead.
_LEAST_OVERLAP = 0.25


@dataclass
class Effect:
    size: float = 0.0
    variance: float = 0.0
    z: float = 0.0  # how clearly its source changed, on all rows, whatever their labels

    def add(self, other: "Effect", sign: int = 1) -> None:
        self.size += sign * other.size
        self.variance += other.variance
        self.z = max(self.z, other.z)


@dataclass
class Parts:
    mixes: dict[int, Effect] = field(default_factory=dict)
    inputs: dict[int, Effect] = field(default_factory=dict)
    interaction: Effect = field(default_factory=Effect)
    model: Effect = field(default_factory=Effect)

    def add(self, other: "Parts", sign: int) -> None:
        for own, others in ((self.mixes, other.mixes), (self.inputs, other.inputs)):
            for index, effect in others.items():
                own.setdefault(index, Effect()).add(effect, sign)
        self.interaction.add(other.interaction, sign)
        self.model.add(other.model, sign)


class Side:
    def __init__(self, sample: Sample, side: int, target: Target, surrogate: Surrogate, drift: Drift) -> None:
        self.sample, self.side, self.target, self.surrogate, self.drift = sample, side, target, surrogate, drift
        self.rows = [np.flatnonzero(rows.sides[side] > 1e-3 * rows.sides[side].max()) for rows in sample.periods]
        self.weights = self._own([rows.sides[side] for rows in sample.periods])

    def split(self) -> Parts:
        parts = Parts(mixes=self._match_mixes())
        index, weights, expected = self._own(self.surrogate.index), self._counted(), self.target.expected
        predicted = [expected(own) for own in index]
        for place, source in enumerate(self.surrogate.inputs):
            terms = Ranked(self._own([own[place] for own in self.surrogate.terms]))
            parts.inputs[source] = self._input_effect(terms, index, predicted, weights)
        parts.interaction.size = mean_change(predicted, weights)[0] - sum(own.size for own in parts.inputs.values())
        residuals = [actual - own for actual, own in zip(self._own(self.target.output), predicted, strict=True)]
        self._blame_gaps_in_data(residuals, parts, weights)
        parts.model = Effect(*mean_change(residuals, weights), self._model_z(residuals, parts))
        return parts

    def _match_mixes(self) -> dict[int, Effect]:
        """Reweights both periods to the mix that they share, so that inputs which only follow a category stay still."""
        effects: dict[int, Effect] = {}
        waiting = [index for index in np.argsort(-self.drift.z[self.side]).tolist() if self._may_mix(index)]
        for index in waiting[:_MOST_MIXES]:
            levels = self._levels(index)
            shares = level_shares(levels, self.weights)
            if (z := mix_change_z(shares, self.weights)) < CLEAR or shares.min(0).sum() < _LEAST_OVERLAP:
                continue
            outcome = self._own(self.target.outcome)
            unmatched, variance = mean_change(outcome, self._counted())
            factors = divide(shares[::-1], shares.sum(0))
            self.weights = [own * by[codes] for own, by, codes in zip(self.weights, factors, levels, strict=True)]
            matched, matched_variance = mean_change(outcome, self._counted())
            effects[index] = Effect(unmatched - matched, max(abs(matched_variance - variance), variance / 4), z)
        return effects

    def _may_mix(self, index: int) -> bool:
        column = self.sample.column(index)
        if not (column and column.describes_everyone) or self.drift.z[self.side, index] < CLEAR:
            return False
        if self.drift.went_missing(index):
            return False
        # A category that had no bearing on the outcome may still mark the rows that something else changed.
        shares, codes = normalised(self._counted()[0]), self._levels(index)[0] + 1
        centred = self._own(self.target.outcome)[0]
        centred = centred - centred @ shares
        totals = np.bincount(codes, shares)
        between = divide(np.bincount(codes, shares * centred) ** 2, totals).sum()
        statistic = effective_rows(shares) * divide(between, centred**2 @ shares)
        return chi_square_z(float(statistic), int(np.count_nonzero(totals)) - 1) > 2.5

    def _input_effect(self, terms: Ranked, index: Pair, predicted: Pair, weights: Pair) -> Effect:
        """The mean of making the change in the baseline's rows and of undoing it in the later ones."""
        expected, changes, own_parts = self.target.expected, [], []
        for period, swapped in enumerate(terms.swapped(weights)):
            others, shares = index[period] - terms.values[period], normalised(weights[period])
            changes.append((expected(others + swapped) - predicted[period]) @ shares)
            own_parts.append(predicted[period] - expected(others + terms.values[period] @ shares))
        return Effect((changes[0] - changes[1]) / 2, mean_change(own_parts, weights)[1], terms.change_z(self.weights))

    def _blame_gaps_in_data(self, residuals: list[Array], parts: Parts, weights: Pair) -> None:
        """A model may do anything with a missing value, so what is odd about just those rows is that input's doing."""
        for index, effect in parts.inputs.items():
            if effect.z > CLEAR and self.drift.went_missing(index):
                lost = self.sample.missing(self.sample.after, index)[self.rows[1]]
                whole = self.weights[1] * ~lost
                usual = (
                    residuals[1] @ normalised(whole)
                    if effective_rows(whole) >= _FEWEST_WHOLE_ROWS
                    else residuals[0] @ normalised(self.weights[0])
                )
                effect.size += (residuals[1] - usual) * lost @ normalised(weights[1])
                residuals[1] = np.where(lost, usual, residuals[1])

    def _model_z(self, residuals: Pair, parts: Parts) -> float:
        """An imperfect surrogate also errs when inputs move, so the model is blamed only for what goes beyond that."""
        moved = sum(abs(own.size) for own in parts.inputs.values() if own.z > CLEAR)
        change, variance = mean_change(residuals, self.weights)
        beyond = max(abs(change) - min(np.sqrt(1 - self.surrogate.fit), 0.5) * moved, 0)
        scatter = 0.0 if moved else z_of(*mean_change([own**2 for own in residuals], self.weights))
        return max(z_of(beyond, variance), scatter - 1)

    def _counted(self) -> list[Array]:
        # Precision and absolute error are explained through the predictions of all rows.
        if self.target.labels == "other":
            return self.weights
        return [own * counted for own, counted in zip(self.weights, self._own(self.target.counted), strict=True)]

    def _levels(self, index: int) -> list[Array]:
        return self._own([self.sample.values(rows, index) for rows in self.sample.periods])

    def _own(self, values: Pair) -> list[Array]:
        return [own[rows] for own, rows in zip(values, self.rows, strict=True)]
