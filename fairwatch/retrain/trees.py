"""scikit-learn's boosted trees, saved as one array and checked when they are loaded."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor

from fairwatch.common.arrays import Array
from fairwatch.common.errors import InputError

_SMALL_ROWS = 10_000


class BoostedTrees(HistGradientBoostingClassifier):  # type: ignore[misc]
    """For two classes and numeric columns.

    skops does not trust scikit-learn's own trees, whose node indices are followed unchecked, and is slow to save
    their hundreds of small arrays.
    """

    @classmethod
    def suited_to(cls, rows: int) -> "BoostedTrees":
        rate, leaves, fewest = (0.05, 6, 10) if rows < _SMALL_ROWS else (0.12, 24, 5)
        return cls(
            learning_rate=rate,
            max_leaf_nodes=leaves,
            min_samples_leaf=fewest,
            max_features=0.35,
            l2_regularization=0.3,
            early_stopping=False,
            random_state=0,
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        if sample_weight is not None:
            # With weights, scikit-learn sorts a column once for each bin, unless it has few enough values already.
            X = np.column_stack([_coarsened(column, self.max_bins) for column in np.asarray(X).T])
        return super().fit(X, y, sample_weight=sample_weight)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if trees := [stage[0].nodes for stage in state.pop("_predictors", [])]:
            state |= {"nodes": np.concatenate(trees), "ends": np.cumsum([len(nodes) for nodes in trees])}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "nodes" in state:
            trees, unused = np.split(state.pop("nodes"), state.pop("ends")[:-1]), np.zeros((0, 8), np.uint32)
            if state["_preprocessor"] is not None or not all(_sound(each, state["n_features_in_"]) for each in trees):
                raise InputError("a tree in it is damaged")
            state["_predictors"] = [[TreePredictor(nodes, unused, unused)] for nodes in trees]
        super().__setstate__(state)


def _coarsened(column: Array, most: int) -> Array:
    """Each value moved to the nearest of at most `most` quantiles."""
    given = column[~np.isnan(column)]
    if len(np.unique(given)) <= most:
        return column
    marks = np.unique(np.quantile(given, (np.arange(most) + 0.5) / most))
    return np.where(np.isnan(column), np.nan, marks[np.searchsorted((marks[1:] + marks[:-1]) / 2, column)])


def _sound(nodes: Array, features: int) -> bool:
    places = np.flatnonzero(nodes["is_leaf"] == 0)
    splits = nodes[places]
    children = np.array([splits["left"], splits["right"]])
    within = (children > places) & (children < len(nodes)) & (splits["is_categorical"] == 0)
    return bool(len(nodes) and (within & (splits["feature_idx"] >= 0) & (splits["feature_idx"] < features)).all())
