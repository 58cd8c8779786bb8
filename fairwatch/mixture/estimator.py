"""The mixture as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from fairwatch.common.arrays import Array
from fairwatch.common.errors import InputError
from fairwatch.mixture.batch import Settings, fit_mixture
from fairwatch.mixture.encoding import Encoding, Rows
from fairwatch.mixture.model import Mixture, SharePrior
from fairwatch.mixture.online import OnlineMixture

_ONLINE_BLOCK = 256


class GroupMixture(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """Finds groups in numeric and categorical columns, by batch or online EM.

    >>> mixture = GroupMixture(2).fit(people[["age", "relationship"]])  # doctest: +SKIP
    >>> mixture.predict_proba(people)  # doctest: +SKIP

    `n_groups=None` chooses up to `max_groups` by `criterion`. Columns with a numeric dtype are Gaussian and the rest
    categorical, unless `numeric` and `categorical` name them. Missing values are marginalised. `shares`, with
    `share_strength` (1 weighs as much as the data), pulls the groups' sizes towards known ones.

    `partial_fit` refits on all rows so far until it has seen `warm_up` of them. From then on it runs online EM,
    and the groups keep their order. A row's weight halves after `half_life` more rows; None never forgets.
    """

    def __init__(
        self,
        n_groups: int | None = None,
        *,
        numeric: Sequence[Any] | None = None,
        categorical: Sequence[Any] | None = None,
        covariance: Literal["auto", "full", "diagonal", "spherical"] = "auto",
        criterion: Literal["bic", "aic"] = "bic",
        max_groups: int = 8,
        shares: Sequence[float] | None = None,
        share_strength: float = 1.0,
        n_init: int = 8,
        tol: float = 1e-5,
        max_iter: int = 300,
        warm_up: int = 2000,
        half_life: float | None = 2000,
        random_state: int | None = 0,
    ) -> None:
        self.n_groups = n_groups
        self.numeric = numeric
        self.categorical = categorical
        self.covariance = covariance
        self.criterion = criterion
        self.max_groups = max_groups
        self.shares = shares
        self.share_strength = share_strength
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.warm_up = warm_up
        self.half_life = half_life
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        frame, settings = _as_frame(X), self._settings()
        if len(frame) < max(settings.groups or 1, 2):
            raise InputError(f"{len(frame)} rows are too few to fit groups to")
        self.numeric_, self.categorical_ = self._roles(frame)
        self.n_features_in_ = frame.shape[1]
        self.categories_ = [pd.unique(frame[name].dropna()).tolist() for name in self.categorical_]
        raw = self._raw(frame)
        self.encoding_ = Encoding.fit(*raw, common_scale=self.covariance == "spherical")
        fit = fit_mixture(self.encoding_.encode(*raw), self.encoding_, settings)
        self.online_ = OnlineMixture(fit.mixture, fit.statistics, self.half_life, _ONLINE_BLOCK, len(frame))
        self._early_rows = None
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        frame, early = _as_frame(X), getattr(self, "_early_rows", None)
        if early is not None or not hasattr(self, "online_"):
            frame = pd.concat([early, frame], ignore_index=True)
            if len(frame) >= max(self.n_groups or 1, 2):
                self.fit(frame[: self.warm_up])
            self._early_rows = frame if len(frame) < self.warm_up else None
            frame = frame[self.warm_up :]
        if len(frame):
            rows = self._rows(frame)
            while len(rows):
                room = self.online_.room
                self.online_.learn(rows[:room])
                rows = rows[room:]
        return self

    def predict_proba(self, X: Any) -> Array:
        """`[rows, groups]`; after `fit`, the largest group comes first."""
        return self._mixture.posterior(self._rows(X))[0].T

    def predict(self, X: Any) -> Array:
        groups: Array = self.predict_proba(X).argmax(1)
        return groups

    def score_samples(self, X: Any) -> Array:
        """Each row's log-likelihood, in the columns' own units."""
        rows = self._rows(X)
        likelihood: Array = self._mixture.posterior(rows)[1] + self.encoding_.log_jacobian(rows)
        return likelihood

    def score(self, X: Any, y: Any = None) -> float:
        return float(self.score_samples(X).mean())

    def bic(self, X: Any) -> float:
        return float(-2 * self.score_samples(X).sum() + self._mixture.free_parameters * np.log(len(X)))

    def aic(self, X: Any) -> float:
        return float(-2 * self.score_samples(X).sum() + self._mixture.free_parameters * 2)

    @property
    def n_groups_(self) -> int:
        return len(self.weights_)

    @property
    def weights_(self) -> Array:
        return self._mixture.shares

    @property
    def means_(self) -> Array:
        """`[groups, numeric columns]`."""
        means: Array = self._mixture.gaussians.means * self.encoding_.scales + self.encoding_.centres
        return means

    @property
    def _mixture(self) -> Mixture:
        check_is_fitted(self, "online_")
        return self.online_.mixture

    def _settings(self) -> Settings:
        if self.covariance not in ("auto", "full", "diagonal", "spherical"):
            raise InputError(f"covariance is {self.covariance!r}; use 'auto', 'full', 'diagonal' or 'spherical'")
        if self.criterion not in ("bic", "aic"):
            raise InputError(f"criterion is {self.criterion!r}; use 'bic' or 'aic'")
        prior = None if self.shares is None else SharePrior(np.asarray(self.shares, float), self.share_strength)
        groups = len(prior.shares) if prior else self.n_groups
        if self.n_groups not in (None, groups) or (groups is not None and groups < 1):
            raise InputError("n_groups must be at least 1, and `shares` needs one share for each group")
        return Settings(
            groups=groups,
            max_groups=self.max_groups,
            criterion=self.criterion,
            covariance=self.covariance,
            restarts=self.n_init,
            tolerance=self.tol,
            max_steps=self.max_iter,
            prior=prior,
            seed=self.random_state,
        )

    def _roles(self, frame: pd.DataFrame) -> tuple[list[Any], list[Any]]:
        if self.numeric is not None or self.categorical is not None:
            numeric, categorical = list(self.numeric or []), list(self.categorical or [])
            _require(frame, numeric + categorical)
            return numeric, categorical
        numeric = list(frame.select_dtypes("number").columns)
        return numeric, [name for name in frame.columns if name not in numeric]

    def _raw(self, frame: pd.DataFrame) -> tuple[Array, Array]:
        _require(frame, self.numeric_ + self.categorical_)
        codes = np.zeros((len(frame), len(self.categorical_)), np.intp)
        for index, (name, categories) in enumerate(zip(self.categorical_, self.categories_, strict=True)):
            local, values = pd.factorize(frame[name])
            known = pd.Index(categories, dtype=object).get_indexer(pd.Index(values, dtype=object))
            codes[:, index] = np.append(np.where(known < 0, len(categories), known) + 1, 0)[local]
        return frame[self.numeric_].to_numpy(np.float64, na_value=np.nan), codes

    def _rows(self, X: Any) -> Rows:
        check_is_fitted(self, "online_")
        return self.encoding_.encode(*self._raw(_as_frame(X)))


def _as_frame(X: Any) -> pd.DataFrame:
    return X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X).infer_objects()


def _require(frame: pd.DataFrame, names: list[Any]) -> None:
    if absent := [name for name in names if name not in frame.columns]:
        raise InputError(f"the data has no column {absent[0]!r}")
