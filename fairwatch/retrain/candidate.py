"""A candidate as it is saved: features, rule and threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from fairwatch.common.arrays import Array
from fairwatch.common.errors import InputError
from fairwatch.decode.columns import loose
from fairwatch.retrain.features import Feature, Inputs
from fairwatch.retrain.rules import Rule

_CHUNK_ROWS = 25_000


def scores_of(rules: list[Rule], features: list[Feature], frame: pl.DataFrame) -> Array:
    """`[rules, rows]`. A model that several rules share is run once."""
    scores = np.empty((len(rules), frame.height))
    for start in range(0, frame.height, _CHUNK_ROWS):
        inputs = Inputs(features, frame[start : start + _CHUNK_ROWS])
        scores[:, start : start + _CHUNK_ROWS] = [expit(inputs.of(rule)) for rule in rules]
    return scores


@dataclass
class CandidateModel:
    """Takes a pandas or polars frame with the log's columns. Class 1 is the positive label."""

    features: list[Feature]
    rule: Rule
    threshold: float
    columns: dict[str, str]  # the log's, by role
    group_columns: list[str]  # that a group-aware rule reads

    def predict_proba(self, X: Any) -> Array:
        frame = X if isinstance(X, pl.DataFrame) else pl.from_pandas(X)
        self.require(frame.columns)
        scores = self.scores(frame)
        return np.column_stack([1 - scores, scores])

    def predict(self, X: Any) -> Array:
        return (self.predict_proba(X)[:, 1] >= self.threshold).astype(np.intp)

    def scores(self, frame: pl.DataFrame) -> Array:
        """A column that the frame lacks counts as missing values."""
        return np.asarray(scores_of([self.rule], self.features, frame)[0])

    def require(self, columns: list[str]) -> None:
        present = set(map(loose, columns))
        if absent := [feature.name for feature in self.features if loose(feature.name) not in present]:
            raise InputError(f"the rows lack features that the model needs: {', '.join(map(repr, absent))}")
