"""Variable selection, to cut a wide table down before a mixture or a model is fitted. Neither knows of fairness."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import Lasso, LassoCV
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data

from fairwatch.common.arrays import Array
from fairwatch.common.errors import InputError
from fairwatch.mitigation import semms

_COUNT = Interval(Integral, 1, None, closed="left")


class _Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    support_: Array

    def _standardised(self, X: Any, y: Any) -> tuple[Array, Array, bool]:
        """The columns, with a missing value at the mean; the response as numbers; and whether it has two values."""
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_samples=2)
        values, codes = np.unique(y, return_inverse=True)
        if len(values) < 2:
            raise InputError("y has one class or value only, so no column can explain it")
        try:
            response = (codes if len(values) == 2 else y).astype(np.float64)
        except ValueError:
            raise InputError(f"y has {len(values)} classes; pass numbers, or one class against the rest") from None
        varies = np.fmax.reduce(X) > np.fmin.reduce(X)
        return np.nan_to_num(StandardScaler().fit_transform(np.where(varies, X, 0))), response, len(values) == 2

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class SemmsSelector(_Selector):
    """Selects by SEMMS, which needs no penalty to be tuned. A `y` with two values is modelled as logistic.

    Of columns that correlate by more than `max_correlation`, at most one is selected. A column must gain `min_gain`
    in log likelihood to enter. The search makes at most `max_iter` changes.

    After `fit`, `signs_` has each column's direction (-1, 0 or 1), and `correlates_` maps a selected column's name to
    the names of those that it kept out.

    >>> X = np.random.default_rng(0).normal(size=(200, 50))
    >>> SemmsSelector().fit(X, X[:, 3] - X[:, 7] + np.sin(np.arange(200))).get_support(indices=True).tolist()
    [3, 7]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "max_features": [_COUNT, None],
        "max_correlation": [Interval(Real, 0, 1, closed="neither")],
        "min_gain": [Interval(Real, 0, None, closed="left")],
        "max_iter": [_COUNT],
    }

    def __init__(
        self, max_features: int | None = None, max_correlation: float = 0.7, min_gain: float = 1.0, max_iter: int = 100
    ) -> None:
        self.max_features = max_features
        self.max_correlation = max_correlation
        self.min_gain = min_gain
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any) -> Self:
        z, response, binary = self._standardised(X, y)
        most = min(self.max_features or z.shape[1], len(z) // 2)
        self.signs_, self.n_iter_ = semms.select(
            z, response, binary, self.max_correlation, self.min_gain, most, self.max_iter
        )
        self.support_ = self.signs_ != 0
        names = getattr(self, "feature_names_in_", np.array([f"x{index}" for index in range(z.shape[1])]))
        kept_out = semms.correlates(z, self.support_, self.max_correlation).T
        self.correlates_ = {
            str(name): names[others].tolist() for name, others in zip(names[self.support_], kept_out, strict=True)
        }
        return self


class L1Selector(_Selector):
    """Selects the columns that a lasso on standardised data keeps. A `y` with two values is taken as 0 and 1.

    With no `alpha`, the penalty is the strongest whose cross-validated error is within one standard error of the best.
    After `fit`, `alpha_` is the penalty used and `coef_` has the standardised coefficients.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "max_features": [_COUNT, None],
        "alpha": [Interval(Real, 0, None, closed="neither"), None],
        "cv": [Interval(Integral, 2, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self, max_features: int | None = None, alpha: float | None = None, cv: int = 5, random_state: Any = 0
    ) -> None:
        self.max_features = max_features
        self.alpha = alpha
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        z, response, _ = self._standardised(X, y)
        response = (response - response.mean()) / response.std()
        self.alpha_ = self.alpha or self._cross_validated_alpha(z, response)
        self.coef_ = Lasso(self.alpha_, max_iter=10_000).fit(z, response).coef_
        self.support_ = np.abs(self.coef_) > 1e-10
        self.support_[np.argsort(-np.abs(self.coef_))[self.max_features or z.shape[1] :]] = False
        return self

    def _cross_validated_alpha(self, z: Array, y: Array) -> float:
        folds = KFold(min(self.cv, len(y)), shuffle=True, random_state=self.random_state)
        search = LassoCV(eps=0.01, alphas=40, cv=folds, max_iter=10_000).fit(z, y)
        errors = search.mse_path_.mean(1)
        margin = search.mse_path_[np.argmin(errors)].std(ddof=1) / np.sqrt(folds.n_splits)
        return float(search.alphas_[errors <= errors.min() + margin].max())
