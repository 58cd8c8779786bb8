"""Linear models whose loss includes a posterior-weighted gap."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from fairwatch.common.arrays import Array, divide
from fairwatch.common.errors import InputError
from fairwatch.mitigation.membership import as_membership, fit_groups
from fairwatch.mitigation.tables import Design, as_table, pick

Constraint = Literal["parity", "error_rates", "tpr", "fpr"]
# Rounds the corner of |x|, which L-BFGS cannot turn.
_SMOOTHING = 1e-3
_LARGE = 1_000_000


def strata(constraint: Constraint, labels: Array) -> list[Array]:
    """The sets of rows within which the groups' rates should agree."""
    choices = {"parity": [labels >= 0], "tpr": [labels == 1], "fpr": [labels == 0]}
    return choices.get(constraint, [labels == 0, labels == 1])


def covariance_weights(membership: Array, rows: Array) -> Array:
    """`[rows, groups]`: times a column of outputs, its covariance with each group among `rows`."""
    counted = membership.sum(1, keepdims=True) * rows[:, None]
    within = membership * rows[:, None]
    return divide(within - counted * divide(within.sum(0), counted.sum()), counted.sum())


class _Penalised(BaseEstimator):  # type: ignore[misc]
    _constraints: tuple[str, ...] = ("parity", "error_rates")

    def __init__(
        self,
        penalty: float = 0.3,
        *,
        constraint: Constraint = "parity",
        groups: Any = None,
        proxies: Sequence[Any] | None = None,
        ridge: float = 1.0,
        max_iter: int = 300,
    ) -> None:
        self.penalty = penalty
        self.constraint = constraint
        self.groups = groups
        self.proxies = proxies
        self.ridge = ridge
        self.max_iter = max_iter

    def _prepare(self, X: Any, y: Any, sensitive_features: Any) -> tuple[Array, Array, Array]:
        if self.constraint not in self._constraints:
            raise InputError(f"constraint is {self.constraint!r}; use one of {', '.join(self._constraints)}")
        if not (self.penalty >= 0 and self.ridge >= 0):
            raise InputError("penalty and ridge cannot be negative")
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        table = as_table(self, X, reset=True)
        target = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(table, target)
        if sensitive_features is None:
            proxies = pick(table, self.proxies)
            self.groups_ = fit_groups(self.groups, proxies)
            membership = self.groups_.predict_proba(proxies)
        else:
            self.groups_, membership = None, as_membership(sensitive_features, len(table))
        self.design_ = Design().fit(table)
        return self.design_.standardised(table), target, membership

    def _minimise(self, inputs: Array, loss: Any, centre: float = 0.0, scale: float = 1.0) -> None:
        """`loss` maps the linear outputs to a value and its gradient. The fit is of `(y - centre) / scale`."""
        ridge = self.ridge / len(inputs)
        # Each step is two passes over the inputs, so its time goes with their size in bytes.
        inputs = inputs.astype(np.float32) if inputs.size > _LARGE else inputs

        def objective(weights: Array) -> tuple[float, Array]:
            value, gradient = loss(inputs @ weights[1:].astype(inputs.dtype) + weights[0])
            slopes = gradient.astype(inputs.dtype) @ inputs + ridge * weights[1:]
            return value + ridge * weights[1:] @ weights[1:] / 2, np.append(gradient.sum(), slopes)

        options = {"maxiter": self.max_iter, "ftol": 1e-8, "maxcor": 30}
        found = minimize(objective, np.zeros(inputs.shape[1] + 1), jac=True, method="L-BFGS-B", options=options)
        self.n_iter_ = found.nit
        self.coef_ = scale * found.x[1:] / self.design_.scales_
        self.intercept_ = float(centre + scale * found.x[0] - self.design_.means_ @ self.coef_)

    def _gap_term(self, outputs: Array, weights: Array) -> tuple[float, Array]:
        covariances = outputs @ weights
        sizes = np.hypot(covariances, _SMOOTHING)
        return self.penalty * sizes.sum(), self.penalty * (weights @ (covariances / sizes))

    def _linear(self, X: Any) -> Array:
        check_is_fitted(self)
        return np.asarray(self.design_.filled(as_table(self, X, reset=False)) @ self.coef_ + self.intercept_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class FairClassifier(ClassifierMixin, _Penalised):  # type: ignore[misc]
    """Logistic regression on `log loss + penalty * sum over groups of |Cov(group, probability)|`.

    >>> FairClassifier(0.3, proxies=["age", "relationship"]).fit(people, rich)  # doctest: +SKIP

    `constraint="parity"` takes the covariance over all rows, `"tpr"` and `"fpr"` within one label, and
    `"error_rates"` within each. Groups come from `sensitive_features` in `fit` (labels, or probabilities), or else from
    `groups` fitted on the `proxies` columns (default: a mixture of two, on all columns). Predicting does not use them.
    """

    _constraints = ("parity", "error_rates", "tpr", "fpr")

    def fit(self, X: Any, y: Any, sensitive_features: Any = None) -> Self:
        inputs, target, membership = self._prepare(X, y, sensitive_features)
        check_classification_targets(target)
        self.classes_, labels = np.unique(target, return_inverse=True)
        if len(self.classes_) != 2:
            found = "one class" if len(self.classes_) < 2 else f"{len(self.classes_)} classes"
            raise InputError(f"Only binary classification is supported. y has {found}")
        unfairness = self._unfairness(membership, strata(self.constraint, labels))

        def loss(logits: Array) -> tuple[float, Array]:
            chances = expit(logits)
            value, gradient = unfairness(chances)
            value += (np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - labels * logits).mean()
            return value, (chances - labels) / len(labels) + gradient * chances * (1 - chances)

        self._minimise(inputs, loss)
        return self

    def _unfairness(self, membership: Array, parts: list[Array]) -> Any:
        """A function from the predicted probabilities to the penalty and its gradient."""
        weights = np.hstack([covariance_weights(membership, rows) for rows in parts])
        return lambda chances: self._gap_term(chances, weights)

    def decision_function(self, X: Any) -> Array:
        return self._linear(X)

    def predict_proba(self, X: Any) -> Array:
        chances = expit(self._linear(X))
        return np.column_stack([1 - chances, chances])

    def predict(self, X: Any) -> Array:
        positive = self._linear(X) > 0
        return np.asarray(self.classes_[positive.astype(int)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        # When the groups are the classes, the penalty works against accuracy by design.
        tags.classifier_tags.poor_score = True
        return tags


class FairRegressor(RegressorMixin, _Penalised):  # type: ignore[misc]
    """Least squares on `MSE / 2 + penalty * sum over groups of |Cov(group, output)|`, with `y` scaled to variance 1.

    The output is the prediction for `constraint="parity"`, and its signed error for `"error_rates"`. Groups are found
    as for `FairClassifier`.
    """

    def fit(self, X: Any, y: Any, sensitive_features: Any = None) -> Self:
        inputs, target, membership = self._prepare(X, y, sensitive_features)
        target = target.astype(np.float64)
        centre, scale = float(target.mean()), float(target.std()) or 1.0
        target = (target - centre) / scale
        weights = covariance_weights(membership, np.ones(len(target), bool))

        def loss(predictions: Array) -> tuple[float, Array]:
            errors = predictions - target
            value, gradient = self._gap_term(predictions if self.constraint == "parity" else errors, weights)
            return value + float(errors @ errors) / (2 * len(errors)), gradient + errors / len(errors)

        self._minimise(inputs, loss, centre, scale)
        return self

    def predict(self, X: Any) -> Array:
        return self._linear(X)
