"""What the estimators accept: arrays, and data frames that may hold text and missing values."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from fairwatch.common.arrays import Array
from fairwatch.common.errors import InputError

_MAX_LEVELS = 100


def as_table(estimator: Any, X: Any, reset: bool) -> pd.DataFrame:
    """Checks `X` against what the estimator was fitted on. An array's columns are named by position."""
    X = X.to_pandas() if hasattr(X, "to_pandas") else X
    if isinstance(X, pd.DataFrame) and X.select_dtypes(["number", "bool"]).shape[1] < X.shape[1]:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        table = X.infer_objects()
    else:
        fewest = 2 if reset else 1
        values = validate_data(
            estimator, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_samples=fewest
        )
        table = pd.DataFrame(values, copy=False)
    names = getattr(estimator, "feature_names_in_", range(table.shape[1]))
    return table.set_axis(list(names), axis=1)


def pick(table: pd.DataFrame, columns: Any) -> pd.DataFrame:
    """The columns with these names or positions; all of them for None."""
    if columns is None:
        return table
    by_position = dict(enumerate(table.columns))
    names = [name if name in table.columns else by_position.get(name, name) for name in columns]
    if absent := [name for name in names if name not in table.columns]:
        raise InputError(f"the data has no column {absent[0]!r}")
    return table[names]


class Design(BaseEstimator):  # type: ignore[misc]
    """A table as numbers: text becomes one indicator for each common value, and a missing number its column's mean."""

    def fit(self, table: pd.DataFrame) -> Self:
        numeric = set(table.select_dtypes(["number", "bool"]).columns)
        self.levels_ = [
            None if name in numeric else sorted(column.dropna().astype(str).value_counts().index[:_MAX_LEVELS])
            for name, column in table.items()
        ]
        self.sources_: list[Any] = []
        self.names_: list[str] = []
        for name, levels in zip(table.columns, self.levels_, strict=True):
            own = f"x{name}" if isinstance(name, int) else name
            self.names_ += [own] if levels is None else [f"{own}={level}" for level in levels]
            self.sources_ += [name] * (1 if levels is None else len(levels))
        values = self._expand(table)
        self.means_ = np.nansum(values, 0) / np.maximum((~np.isnan(values)).sum(0), 1)
        self.binary_ = (np.isnan(values) | (values == 0) | (values == 1)).all(0)
        spread = np.where(np.isnan(values), self.means_, values).std(0)
        self.scales_ = np.where(spread > 1e-12 * np.maximum(np.abs(self.means_), 1), spread, 1)
        return self

    def filled(self, table: pd.DataFrame) -> Array:
        values = self._expand(table)
        np.copyto(values, self.means_, where=np.isnan(values))
        return values

    def standardised(self, table: pd.DataFrame) -> Array:
        values = self.filled(table)
        values -= self.means_
        values /= self.scales_
        return values

    def _expand(self, table: pd.DataFrame) -> Array:
        if all(levels is None for levels in self.levels_):
            values = table.to_numpy(np.float64, na_value=np.nan, copy=True)
        else:
            values = np.hstack(
                [_numbers(column, levels) for (_, column), levels in zip(table.items(), self.levels_, strict=True)]
            )
        if np.isinf(values).any():
            raise InputError("the data holds an infinite number")
        return np.asarray(values)


def _numbers(column: pd.Series, levels: list[str] | None) -> Array:
    if levels is None:
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan)[:, None])
    return np.asarray(pd.Index(levels).get_indexer(column.astype(str))[:, None] == np.arange(len(levels)), np.float64)
