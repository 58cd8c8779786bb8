"""From a log's columns to the matrices that candidates read."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array, divide
from fairwatch.decode.columns import loose
from fairwatch.decode.numerals import numbers
from fairwatch.decode.values import categories

_MAX_LEVELS, _MAX_INDICATORS, _MIN_LEVEL_ROWS = 250, 30, 10
_MAX_BENT_COLUMNS, _MIN_ROWS_TO_BEND = 30, 2000
_LARGEST = 1e30


def find_column(frame: pl.DataFrame, name: str) -> pl.Series:
    """Whatever its case and spacing; all missing if the frame lacks it."""
    spelt = name if name in frame else next((own for own in frame.columns if loose(own) == loose(name)), None)
    return pl.Series(name, [None] * frame.height, pl.String) if spelt is None else frame[spelt]


def _level_codes(column: pl.Series, levels: list[str]) -> Array:
    return categories(column).cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Float64).to_numpy()


@dataclass
class Feature:
    """A number, or text. Levels are ordered by their rate of positive labels, so that trees can split on the code."""

    name: str
    levels: list[str] | None
    knots: Array  # for text the commonest codes; for a number its bounds, mean and bends

    @classmethod
    def fit(cls, column: pl.Series, labels: Array, bend: bool) -> "Feature | None":
        """None for a column that cannot help: one that is empty, constant, or different on every row."""
        if column.drop_nulls().n_unique() + column.has_nulls() < 2:
            return None
        if column.dtype != pl.String:
            values = np.clip(column.drop_nulls().to_numpy(), -_LARGEST, _LARGEST)
            low, high = np.quantile(values, [0.001, 0.999])
            bends = np.unique(np.quantile(values, [0.25, 0.75] if bend else []))
            knots = [low, high, values.clip(low, high).mean(), *bends[(bends > low) & (bends < high)]]
            return cls(column.name, None, np.array(knots))
        table = pl.DataFrame({"level": column, "label": labels}).drop_nulls()
        table = table.group_by("level").agg(pl.len(), pl.col("label").sum()).filter(pl.col("len") >= _MIN_LEVEL_ROWS)
        table = table.sort("len", "level", descending=True).head(_MAX_LEVELS)
        table = table.sort((pl.col("label") + 20 * labels.mean()) / (pl.col("len") + 20), "level")
        commonest = np.argsort(-table["len"].to_numpy().astype(np.int64), kind="stable")[:_MAX_INDICATORS]
        return cls(column.name, table["level"].to_list(), commonest) if table.height else None

    def code(self, frame: pl.DataFrame) -> Array:
        """NaN where the value is missing, unreadable or rare."""
        column = find_column(frame, self.name)
        if self.levels is None:
            return np.asarray(np.clip(numbers(column)[0].to_numpy(), -_LARGEST, _LARGEST))
        return _level_codes(column, self.levels)

    def terms(self, codes: Array) -> Array:
        """`[rows, terms]` for a linear model."""
        if self.levels is not None:
            return np.asarray(codes[:, None] == self.knots)
        low, high, mean = self.knots[:3]
        values = np.where(np.isnan(codes), mean, codes).clip(low, high)[:, None]
        return np.hstack([values, np.maximum(values - self.knots[3:], 0)])


def fit_features(frame: pl.DataFrame, names: list[str], labels: Array) -> list[Feature]:
    bend = len(names) <= _MAX_BENT_COLUMNS and frame.height >= _MIN_ROWS_TO_BEND
    return [feature for name in names if (feature := Feature.fit(frame[name], labels, bend))]


@dataclass
class StatedGroups:
    """Reads a row's group where the log states it: in one column, or as one probability column for each group."""

    columns: list[str]
    names: list[str] | None = None  # of the groups, in the one column
    bins: list[float] | None = None
    kept: Array | None = None  # the bins that are groups

    def read(self, frame: pl.DataFrame) -> Array:
        """`[rows, groups]`; zeros where the row does not say."""
        found = [find_column(frame, name) for name in self.columns]
        if self.names is None:
            given = np.nan_to_num(np.column_stack([numbers(column)[0].to_numpy() for column in found])).clip(0)
            return divide(given, given.sum(1, keepdims=True))
        if self.bins:
            values = numbers(found[0])[0].to_numpy()
            codes = np.where(np.isnan(values), -1, np.searchsorted(self.bins, values, "right"))
            return np.asarray(codes[:, None] == self.kept, np.float64)
        return np.asarray(_level_codes(found[0], self.names)[:, None] == np.arange(len(self.names)), np.float64)


@dataclass
class Inputs:
    """Some rows, in each form that a rule may ask for. What one rule computes is kept for the next."""

    features: list[Feature]
    frame: pl.DataFrame
    _remembered: dict[int, tuple[Any, Array]] = field(default_factory=dict)

    @cached_property
    def codes(self) -> Array:
        return np.column_stack([feature.code(self.frame) for feature in self.features])

    @cached_property
    def design(self) -> Array:
        terms = [feature.terms(codes) for feature, codes in zip(self.features, self.codes.T, strict=True)]
        return np.hstack(terms, dtype=np.float64)

    def of(self, rule: Any) -> Array:
        if id(rule) not in self._remembered:
            self._remembered[id(rule)] = rule, rule.apply(self)
        return self._remembered[id(rule)][1]
