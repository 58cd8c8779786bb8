"""Takes out of each related feature the part that the groups explain."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fairwatch.common.arrays import Array
from fairwatch.common.errors import InputError
from fairwatch.mitigation.membership import GroupGuesser, as_membership, fit_groups, group_links
from fairwatch.mitigation.tables import Design, as_table, pick


class R2Cost(NamedTuple):
    before: float
    after: float
    cost: float


class Residualizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Replaces each related feature by its residual on the group posterior.

    >>> make_pipeline(Residualizer(proxies=["age", "relationship"]), LogisticRegression())  # doctest: +SKIP

    `groups` is any estimator with `predict_proba`, fitted on the `proxies` columns (default: a mixture of two, on all
    columns). With `sensitive_features` in `fit`, a model of those groups is learned instead. Either way `transform`
    infers each row's groups, so a model behind it uses inferred groups at decision time.

    `related` names the columns to change; by default, those whose correlation with the posterior reaches
    `min_correlation`. The regression is linear, or logistic for a 0/1 column. `strength` is the share of the explained
    part that is removed. Columns keep their means. A text column becomes indicators.
    """

    def __init__(
        self,
        groups: Any = None,
        *,
        proxies: Sequence[Any] | None = None,
        related: Sequence[Any] | None = None,
        min_correlation: float = 0.1,
        strength: float = 1.0,
    ) -> None:
        self.groups = groups
        self.proxies = proxies
        self.related = related
        self.min_correlation = min_correlation
        self.strength = strength

    def fit(self, X: Any, y: Any = None, sensitive_features: Any = None) -> Self:
        if not 0 <= self.strength <= 1:
            raise InputError(f"strength is {self.strength}; it must be from 0 to 1")
        table = as_table(self, X, reset=True)
        proxies = pick(table, self.proxies)
        if sensitive_features is None:
            self.groups_ = fit_groups(self.groups, proxies)
        else:
            self.groups_ = GroupGuesser().fit(proxies, as_membership(sensitive_features, len(table)))
        self.design_ = Design().fit(table)
        values, posterior = self.design_.filled(table), self.groups_.predict_proba(proxies)
        self.correlations_ = group_links(values, posterior)
        sources = self.design_.sources_
        linked = (sources[column] for column in np.flatnonzero(self.correlations_ >= self.min_correlation))
        named = set(linked if self.related is None else pick(table, self.related).columns)
        # All of a text column's indicators or none: they add up to 1, so a part would give the posterior back.
        chosen = np.array([source in named for source in sources])
        self.columns_ = np.flatnonzero(chosen & (np.ptp(values, axis=0) > 0))
        self.related_ = [self.design_.names_[column] for column in self.columns_]
        # The posterior's columns add up to 1, so they need no intercept.
        self.coef_ = np.linalg.lstsq(posterior, values[:, self.columns_], rcond=None)[0]
        for place in np.flatnonzero(self.design_.binary_[self.columns_]):
            column = values[:, self.columns_[place]]
            given = (column == 0) | (column == 1)
            logistic = LogisticRegression(C=1e3, fit_intercept=False, solver="newton-cholesky")
            self.coef_[:, place] = logistic.fit(posterior[given], column[given]).coef_[0]
        return self

    def transform(self, X: Any) -> Array:
        values, removed = self._split(X)
        values[:, self.columns_] -= removed
        return values

    def predicted_cost(self, X: Any, y: Any) -> R2Cost:
        """The R² that a linear model of `y` has on `X`, and the R² that it should have on the residuals.

        The cost is the variance of what is removed from the model's prediction, over that of `y`: at full strength,
        `beta' mu' Cov(A) mu beta / Var(y)`. It is exact when the posterior is sharp and the other columns are unrelated
        to the groups. Otherwise a refitted model wins some of it back.
        """
        (values, removed), outcome = self._split(X), np.asarray(y, np.float64).ravel()
        scaled = (values - values.mean(0)) / self.design_.scales_
        slopes = np.linalg.lstsq(scaled, outcome - outcome.mean(), rcond=None)[0]
        before = float((scaled @ slopes).var() / outcome.var())
        cost = min(float((removed @ (slopes / self.design_.scales_)[self.columns_]).var() / outcome.var()), before)
        return R2Cost(before, before - cost, cost)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        fitted = getattr(self, "feature_names_in_", None)
        if input_features is not None and len(input_features) != self.n_features_in_:
            raise InputError(f"input_features should have length equal to number of features ({self.n_features_in_})")
        if input_features is not None and fitted is not None and list(input_features) != list(fitted):
            raise InputError("input_features is not equal to feature_names_in_")
        renamed = fitted is None and input_features is not None and len(self.design_.names_) == len(input_features)
        return np.asarray(input_features if renamed else self.design_.names_, object)

    def _split(self, X: Any) -> tuple[Array, Array]:
        """All columns, and what is to be taken from the related ones."""
        check_is_fitted(self)
        table = as_table(self, X, reset=False)
        explained = self.groups_.predict_proba(pick(table, self.proxies)) @ self.coef_
        explained = np.where(self.design_.binary_[self.columns_], expit(explained), explained)
        return self.design_.filled(table), self.strength * (explained - self.design_.means_[self.columns_])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
