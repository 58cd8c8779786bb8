"""The training rows with their groups and base model: what every method starts from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from fairwatch.common.arrays import Array, divide
from fairwatch.common.errors import ConfigError, InputError
from fairwatch.config.model import Model
from fairwatch.config.retrain import Retrain
from fairwatch.decode.batch import LABEL, feature_names
from fairwatch.decode.columns import sensitive_columns
from fairwatch.ledger.fields import floats
from fairwatch.mitigation.membership import GroupGuesser
from fairwatch.mitigation.selection import L1Selector, SemmsSelector
from fairwatch.retrain.features import Feature, Inputs, StatedGroups, fit_features
from fairwatch.retrain.gauge import Gauge
from fairwatch.retrain.rules import Fitted, RowGroups
from fairwatch.retrain.trees import BoostedTrees

# Past this many rows a fit gains little, and a sample is used. The linear design is also held to this many numbers.
_MAX_ROWS, _MAX_DESIGN_SIZE = 150_000, 12_000_000
_WIDE_FEATURES, _WIDE_ROWS_PER_FEATURE = 50, 20


@dataclass
class Training:
    settings: Retrain
    inputs: Inputs
    labels: Array
    membership: Array  # [rows, groups]; zeros where unknown
    guessed: RowGroups
    stated: StatedGroups | None
    notices: list[str]
    cut: float = 0.5  # the probability from which a decision is positive
    say: Callable[[str], object] = lambda text: None

    @classmethod
    def of(cls, frame: pl.DataFrame, model: Model, settings: Retrain, gauge: Gauge, attribute: str) -> "Training":
        notices: list[str] = []
        features = _features(frame, model, settings, attribute, notices)
        width = sum(feature.terms(np.zeros(1)).shape[1] for feature in features)
        most, (membership, stated) = min(_MAX_ROWS, _MAX_DESIGN_SIZE // width), _groups(frame, gauge, attribute)
        if frame.height > most:
            notices.append(f"The models were fitted on a sample of {most:,} of the training rows.")
            # A small random sample of true groups is too precious to thin.
            known, order = membership.any(1), np.random.default_rng(0).random(frame.height)
            rows = np.sort(np.argsort(order - known * (known.sum() < most / 4))[:most])
            frame, membership = frame[rows], membership[rows]
        inputs, sampled = Inputs(features, frame), model.attributes[attribute].evidence == "sampled"
        guessed = RowGroups(GroupGuesser(ridge=5).fit(inputs.design, membership))
        membership = inputs.of(guessed) if sampled else membership
        return cls(settings, inputs, floats(frame, LABEL).astype(np.intp), membership, guessed, stated, notices)

    @property
    def base_name(self) -> str:
        return "own" if self.settings.estimator else "trees"

    @cached_property
    def base(self) -> Fitted:
        return self.fit()

    def estimator(self) -> Any:
        if (own := self.settings.estimator) is None:
            return BoostedTrees.suited_to(len(self.labels))
        try:
            estimator = clone(resolve_name(own.factory)(**own.params))
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise ConfigError(f"retrain.estimator: cannot make {own.factory}: {error}") from None
        if not hasattr(estimator, "predict_proba"):
            raise ConfigError(f"retrain.estimator: {own.factory} has no predict_proba")
        return estimator

    def fit(self, weights: Array | None = None, resample: bool = False, without: Array | None = None) -> Fitted:
        """The base model. `without` lists features to leave out. One that takes no weights gets a weighted draw."""
        reads: Literal["codes", "design"] = "design" if self.settings.estimator else "codes"
        columns = None
        if without is not None:
            owners = self.term_owners if reads == "design" else np.arange(len(self.inputs.features))
            columns = np.flatnonzero(~np.isin(owners, without))
        rule = Fitted(self.estimator(), reads, columns)
        values, labels, options = rule.matrix(self.inputs), self.labels, {}
        if weights is not None and (resample or not has_fit_parameter(rule.estimator, "sample_weight")):
            # Systematic resampling: each row comes as often as its weight says, give or take one.
            rows = np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(len(labels)) + 0.5) / len(labels))
            values, labels = values[rows], labels[rows]
        elif weights is not None:
            options["sample_weight"] = weights
        try:
            rule.estimator.fit(values, labels, **options)
        except (TypeError, ValueError) as error:
            if self.settings.estimator is None:
                raise
            raise ConfigError(f"retrain.estimator: cannot fit {self.settings.estimator.factory}: {error}") from None
        return rule

    @cached_property
    def term_owners(self) -> Array:
        """The feature that each column of the design comes from."""
        widths = [feature.terms(np.zeros(1)).shape[1] for feature in self.inputs.features]
        return np.repeat(np.arange(len(widths)), widths)


def _features(
    frame: pl.DataFrame, model: Model, settings: Retrain, attribute: str, notices: list[str]
) -> list[Feature]:
    barred = [*sensitive_columns(model), *model.attributes[attribute].sensitive_columns]
    names, labels = feature_names(frame, model), floats(frame, LABEL)
    if not settings.group_aware and (left_out := [name for name in names if name in barred]):
        notices.append(f"Left out, as they state an attribute and `group_aware` is off: {', '.join(left_out)}.")
        names = [name for name in names if name not in barred]
    if absent := [name for name in model.features or [] if name not in frame]:
        notices.append(f"No training row has these `features`: {', '.join(absent)}.")
    features = fit_features(frame, names, labels)
    if not features:
        raise InputError(
            "cannot retrain: the rows have no feature that varies; log the model's inputs, or see `features`"
        )
    wide = len(features) > max(_WIDE_FEATURES, frame.height / _WIDE_ROWS_PER_FEATURE)
    if settings.select == "none" or (settings.select == "auto" and not wide):
        return features
    selector, title = (L1Selector(), "L1") if settings.select == "l1" else (SemmsSelector(), "SEMMS")
    rows = _MAX_DESIGN_SIZE // len(features)
    kept = selector.fit(Inputs(features, frame.tail(rows)).codes, labels[-rows:]).get_support(indices=True)
    notices.append(
        f"{title} kept {len(kept)} of {len(features)} features."
        if len(kept)
        else f"{title} found no feature that explains the label, so all were kept."
    )
    return [features[index] for index in kept] or features


def _groups(frame: pl.DataFrame, gauge: Gauge, attribute: str) -> tuple[Array, StatedGroups | None]:
    """Membership of the groups that are large enough to learn about, and how a new row states its own."""
    groups, found = gauge.monitor.groups[attribute], gauge.membership(attribute, frame)
    if reason := groups.unavailable():
        raise InputError(f"cannot retrain for {attribute!r}: {reason}")
    spec, names = groups.spec, groups.names
    weights = np.asarray(found.guess if found.codes is None else found.codes[:, None] == np.arange(1, len(names) + 1))
    fewest = 5 if spec.evidence == "sampled" else gauge.monitor.model.min_support
    kept = np.flatnonzero(weights.sum(0) >= fewest)
    if len(kept) < 2:
        raise InputError(f"cannot retrain for {attribute!r}: fewer than two groups have {fewest} training rows")
    stated = None
    if spec.evidence == "observed" and spec.column:
        stated = StatedGroups([spec.column], [names[index] for index in kept], spec.bins, kept)
    elif spec.probabilities:
        stated = StatedGroups([spec.probabilities[names[index]] for index in kept])
    weights = weights[:, kept].astype(np.float64)
    return divide(weights, weights.sum(1, keepdims=True)), stated
