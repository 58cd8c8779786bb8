"""Where the estimators get each row's groups: from the caller, from a mixture, or from a model of known groups."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, clone

from fairwatch.common.arrays import Array, about_one, divide
from fairwatch.common.errors import InputError
from fairwatch.mitigation.tables import Design
from fairwatch.mixture.estimator import GroupMixture

_MAX_GROUPS = 200


def as_membership(sensitive_features: Any, rows: int) -> Array:
    """`[rows, groups]` from group labels or from probabilities. A row of unknown group is all zeros."""
    given = np.asarray(sensitive_features)
    if len(given) != rows:
        raise InputError(f"sensitive_features has {len(given)} rows, and the data has {rows}")
    if given.ndim == 2 and given.shape[1] > 1:
        shares = np.nan_to_num(pd.DataFrame(given).apply(pd.to_numeric, errors="coerce").to_numpy(np.float64))
        totals = shares.sum(1)
        if shares.min() < 0 or not totals.any() or not about_one(totals[totals > 0]).all():
            raise InputError("sensitive_features must be one column of groups, or probabilities that add up to 1")
        return np.asarray(shares)
    codes, names = pd.factorize(given.ravel())
    if not 2 <= len(names) <= _MAX_GROUPS:
        raise InputError(
            f"sensitive_features has {len(names)} values, and needs 2 to {_MAX_GROUPS}; "
            "give probabilities as one column for each group"
        )
    return np.asarray(codes[:, None] == np.arange(len(names)), np.float64)


def fit_groups(groups: Any, proxies: pd.DataFrame) -> Any:
    """A fitted copy of the group model; by default a mixture of two."""
    return (GroupMixture(2) if groups is None else clone(groups)).fit(proxies, None)


def group_links(values: Array, membership: Array) -> Array:
    """Each column's largest absolute correlation with one group's membership."""
    centred = membership - membership.mean(0)
    spreads = np.outer(values.std(0), centred.std(0))
    return np.asarray(np.abs(divide(values.T @ centred / len(values), spreads)).max(1))


class GroupGuesser(BaseEstimator):  # type: ignore[misc]
    """Softmax regression of known or probable groups on other columns. scikit-learn's takes no soft targets."""

    def __init__(self, ridge: float = 1.0) -> None:
        self.ridge = ridge

    def fit(self, X: Any, membership: Array) -> Self:
        known = membership.sum(1) > 0
        table, targets = pd.DataFrame(X)[known], membership[known]
        self.design_ = Design().fit(table)
        inputs = self.design_.standardised(table)
        shape = inputs.shape[1] + 1, targets.shape[1]

        def loss(flat: Array) -> tuple[float, Array]:
            weights = flat.reshape(shape)
            logs = log_softmax(inputs @ weights[1:] + weights[0], axis=1)
            errors = np.exp(logs) * targets.sum(1, keepdims=True) - targets
            value = self.ridge * (weights[1:] ** 2).sum() / 2 - (targets * logs).sum()
            gradient = np.vstack([errors.sum(0), inputs.T @ errors + self.ridge * weights[1:]])
            return value / len(inputs), gradient.ravel() / len(inputs)

        found = minimize(loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options={"maxiter": 60})
        self.weights_ = found.x.reshape(shape)
        return self

    def predict_proba(self, X: Any) -> Array:
        logits = self.design_.standardised(pd.DataFrame(X)) @ self.weights_[1:] + self.weights_[0]
        return np.asarray(softmax(logits, axis=1))
