"""What a candidate is made of. A `Rule` gives each row's log odds, and is saved with the candidate."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from scipy.special import logit

from fairwatch.common.arrays import Array
from fairwatch.retrain.features import Inputs, StatedGroups
from fairwatch.retrain.tilt import Tilt

_SUREST = 1e-7


class Rule(Protocol):
    def apply(self, inputs: Inputs) -> Array: ...


@dataclass
class Fitted:
    """A scikit-learn classifier."""

    estimator: Any
    reads: Literal["codes", "design"]
    columns: Array | None = None

    def matrix(self, inputs: Inputs) -> Array:
        values: Array = getattr(inputs, self.reads)
        return values if self.columns is None else values[:, self.columns]

    def apply(self, inputs: Inputs) -> Array:
        return np.asarray(logit(self.estimator.predict_proba(self.matrix(inputs))[:, 1].clip(_SUREST, 1 - _SUREST)))


@dataclass
class Blend:
    """Part of the way from one model to another: a finer sweep for no more fitting."""

    one: Rule
    other: Rule
    share: float

    def apply(self, inputs: Inputs) -> Array:
        return (1 - self.share) * inputs.of(self.one) + self.share * inputs.of(self.other)


@dataclass
class RowGroups:
    """Each row's groups at decision time: as stated if it is, and otherwise guessed from its features."""

    guesser: Any
    stated: StatedGroups | None = None

    def apply(self, inputs: Inputs) -> Array:
        guess: Array = self.guesser.predict_proba(inputs.design)
        if self.stated is None:
            return guess
        stated = self.stated.read(inputs.frame)
        return np.where(stated.any(1, keepdims=True), stated, guess)


@dataclass
class GroupThresholds:
    """Moving a group's log odds is the same as moving its threshold."""

    base: Rule
    groups: RowGroups
    tilt: Tilt

    def apply(self, inputs: Inputs) -> Array:
        return np.asarray(inputs.of(self.base) + self.tilt.shift(inputs.of(self.groups)))


@dataclass
class GroupModels:
    models: list[Rule]
    groups: RowGroups

    def apply(self, inputs: Inputs) -> Array:
        return np.asarray((np.column_stack([inputs.of(each) for each in self.models]) * inputs.of(self.groups)).sum(1))
