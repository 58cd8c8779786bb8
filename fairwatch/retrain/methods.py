"""The ways to make candidates. To add one, write a function from `Training` to `Option`s, and list it in METHODS."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, cast

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from fairwatch.common.arrays import Array
from fairwatch.config.retrain import GROUP_AWARE, Method
from fairwatch.mitigation.adversarial import AdversarialClassifier
from fairwatch.mitigation.membership import group_links
from fairwatch.mitigation.penalised import Constraint, FairClassifier
from fairwatch.mitigation.residualizer import Residualizer
from fairwatch.retrain.rules import Blend, Fitted, GroupModels, GroupThresholds, RowGroups, Rule
from fairwatch.retrain.tilt import Tilt
from fairwatch.retrain.training import Training

GroupUse = Literal["no", "inferred", "stated"]
# In percent of the tilt that closes the gap on the training rows. A model follows its weights only in part.
_FITTED_STRENGTHS, _BLENDS_BETWEEN = (0, 24, 48, 72, 96, 120), 8
_LINEAR_ROWS = 30_000
_RELATED = 0.1
_MAX_GROUP_MODELS, _FEWEST_OF_A_CLASS = 8, 50


@dataclass
class Option:
    name: str
    method: str
    rule: Rule
    groups_at_decision: GroupUse = "no"
    details: dict[str, Any] = field(default_factory=dict)
    also_at_live_rate: bool = True


def options(training: Training) -> Iterator[Option]:
    settings = training.settings
    yield Option(training.base_name, "unconstrained", training.base)
    yield Option("logistic", "unconstrained", _linear(training, FairClassifier(0)))
    for name, method in METHODS.items():
        wanted = settings.methods is None or name in settings.methods
        if wanted and (settings.group_aware or name not in GROUP_AWARE):
            training.say(f"  {name}")
            yield from method(training)


def reweighed(training: Training) -> Iterator[Option]:
    tilt = _tilt(training, training.guessed, _constraint(training))
    fits = [training.base, *(training.fit(_weights(training, tilt, each)) for each in _FITTED_STRENGTHS[1:])]
    for (low, one), (high, other) in pairwise(zip(_FITTED_STRENGTHS, fits, strict=True)):
        for step in range(1, _BLENDS_BETWEEN + 1):
            rule: Rule = other if step == _BLENDS_BETWEEN else Blend(one, other, step / _BLENDS_BETWEEN)
            strength = low + (high - low) * step // _BLENDS_BETWEEN
            yield Option(
                f"{training.base_name}-reweighed-{strength}", "reweighed", rule, also_at_live_rate=step % 2 == 0
            )


def resampled(training: Training) -> Iterator[Option]:
    """Draws the rows so that label and group are independent."""
    membership, classes = training.membership, np.eye(2)[training.labels]
    joint = classes.T @ membership + 1
    ratios = np.outer(joint.sum(1), joint.sum(0)) / joint.sum() / joint
    weights = np.where(membership.any(1), (classes @ ratios * membership).sum(1), 1)
    yield Option(f"{training.base_name}-resampled", "resampled", training.fit(weights, resample=True))


def dropped(training: Training) -> Iterator[Option]:
    features, links = training.inputs.features, _links(training)
    for count in (count for count in (1, 2, 4) if count < len(features)):
        without = np.argsort(-links)[:count]
        details = {"dropped": [features[index].name for index in without]}
        yield Option(f"{training.base_name}-dropped-{count}", "dropped", training.fit(without=without), "no", details)


def penalised(training: Training) -> Iterator[Option]:
    for penalty in (0.15, 0.3, 0.5, 0.8, 1.5):
        rule = _linear(training, FairClassifier(penalty, constraint=_constraint(training), max_iter=100))
        yield Option(f"logistic-penalised-{penalty:g}", "penalised", rule)


def adversarial(training: Training) -> Iterator[Option]:
    for penalty in (1, 4):
        rule = _linear(training, AdversarialClassifier(penalty, constraint=_constraint(training), max_iter=60))
        yield Option(f"logistic-adversarial-{penalty}", "adversarial", rule)


def residualized(training: Training) -> Iterator[Option]:
    design, labels, membership = _linear_rows(training)
    related = np.flatnonzero(_links(training)[training.term_owners] >= _RELATED).tolist()
    for strength in (50, 100):
        residualizer = Residualizer(
            FrozenEstimator(training.guessed.guesser), related=related, strength=strength / 100
        ).fit(design)
        r2 = residualizer.predicted_cost(design, labels)
        training.say(f"    at {strength}%, a linear model's R² should fall from {r2.before:.3f} to {r2.after:.3f}")
        details = {"predicted_r2": r2._asdict()}
        residuals = residualizer.transform(design)
        finals = {"logistic": FairClassifier(0, max_iter=100).fit(residuals, labels, membership)}
        if strength == 100:
            finals[training.base_name] = training.estimator().fit(residuals, labels)
        for name, final in finals.items():
            rule = Fitted(make_pipeline(residualizer, final), "design")
            yield Option(f"{name}-residualized-{strength}", "residualized", rule, "inferred", details)


def group_thresholds(training: Training) -> Iterator[Option]:
    return _thresholds(training, "group_thresholds", _constraint(training), range(3, 112, 3))


def equalized_odds(training: Training) -> Iterator[Option]:
    return _thresholds(training, "equalized_odds", "error_rates", range(20, 101, 20))


def group_models(training: Training) -> Iterator[Option]:
    """A group with too few rows of either label keeps the common model."""
    sizes = (np.eye(2)[training.labels].T @ training.membership).min(0)
    own = [group for group in np.argsort(-sizes)[:_MAX_GROUP_MODELS] if sizes[group] >= _FEWEST_OF_A_CLASS]
    models: list[Rule] = [
        training.fit(weights) if group in own else training.base for group, weights in enumerate(training.membership.T)
    ]
    groups, use = _decision_groups(training)
    if own:
        yield Option(f"{training.base_name}-group-models", "group_models", GroupModels(models, groups), use)


METHODS: dict[Method, Callable[[Training], Iterator[Option]]] = {
    "reweighed": reweighed,
    "resampled": resampled,
    "dropped": dropped,
    "penalised": penalised,
    "adversarial": adversarial,
    "residualized": residualized,
    "group_thresholds": group_thresholds,
    "equalized_odds": equalized_odds,
    "group_models": group_models,
}


def _thresholds(training: Training, method: Method, constraint: Constraint, strengths: range) -> Iterator[Option]:
    groups, use = _decision_groups(training)
    tilt = _tilt(training, groups, constraint)
    for strength in strengths:
        rule = GroupThresholds(training.base, groups, tilt.scaled(strength / 100))
        yield Option(
            f"{training.base_name}-{method.replace('_', '-')}-{strength}",
            method,
            rule,
            use,
            also_at_live_rate=strength % 6 != 3,
        )


def _links(training: Training) -> Array:
    """Each feature's strongest correlation with a group."""
    known, links = training.membership.any(1), np.zeros(len(training.inputs.features))
    np.maximum.at(links, training.term_owners, group_links(training.inputs.design[known], training.membership[known]))
    return np.asarray(links)


def _decision_groups(training: Training) -> tuple[RowGroups, GroupUse]:
    if training.stated:
        return RowGroups(training.guessed.guesser, training.stated), "stated"
    return training.guessed, "inferred"


def _constraint(training: Training) -> Constraint:
    metric = training.settings.metric
    return cast(Constraint, {"demographic_parity": "parity", "equalized_odds": "error_rates"}.get(metric, metric))


def _tilt(training: Training, groups: RowGroups, constraint: Constraint) -> Tilt:
    logits, guess = training.inputs.of(training.base), training.inputs.of(groups)
    return Tilt.closing(constraint, logits, training.labels, guess, training.membership, training.cut)


def _weights(training: Training, tilt: Tilt, strength: int) -> Array:
    positive, negative = tilt.scaled(strength / 100).weights(training.inputs.of(training.guessed))
    return np.asarray(np.where(training.labels == 1, positive, negative))


def _linear_rows(training: Training) -> tuple[Array, Array, Array]:
    rows = slice(None, None, -(-len(training.labels) // _LINEAR_ROWS))
    return training.inputs.design[rows], training.labels[rows], training.membership[rows]


def _linear(training: Training, estimator: FairClassifier) -> Fitted:
    return Fitted(estimator.fit(*_linear_rows(training)), "design")
