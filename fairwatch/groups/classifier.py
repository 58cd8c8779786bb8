"""Predicts a known attribute from its proxies: ridge softmax regression, cross-fitted."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.mixture.encoding import Encoding

FOLDS = 5
_RIDGES = (0.1, 3.0, 100.0, 1e4)
_STEPS = 80
_BENDS = np.array([-0.7, 0.7])
_MAX_BENT_COLUMNS = 20


@stored
@dataclass
class Classifier:
    """One set of weights per fold. A row is scored by weights that were fitted without its fold."""

    encoding: Encoding
    weights: Array  # [folds * terms, groups]
    brier: float  # out of fold

    @classmethod
    def fit(cls, numbers: Array, codes: Array, folds: Array, truth: Array, groups: int) -> "Classifier":
        """`truth` holds codes from 1."""
        encoding = Encoding.fit(numbers, codes)
        design = _design(encoding, numbers, codes, np.zeros_like(folds), 1).toarray().astype(np.float32)
        targets = (truth[:, None] == np.arange(1, groups + 1)).astype(np.float32)
        training = (folds[:, None] != np.arange(FOLDS)).astype(np.float32)
        curvature = np.stack([(design * mask[:, None]).T @ design for mask in training.T]) / 2
        fits = []
        for ridge in _RIDGES:
            weights = _descend(design, targets, training, curvature, ridge).reshape(-1, groups).astype(np.float64)
            guess = cls(encoding, weights, 0.0).predict(numbers, codes, folds)
            fits.append(cls(encoding, weights, float(brier(guess, truth).mean())))
        return min(fits, key=lambda fit: fit.brier)

    def predict(self, numbers: Array, codes: Array, folds: Array) -> Array:
        logits = _design(self.encoding, numbers, codes, folds, FOLDS) @ self.weights
        return _softmax(np.ascontiguousarray(logits.T), 0).T.astype(np.float32)


def brier(guess: Array, truth: Array) -> Array:
    """Per row: the squared distance from the true group's indicator."""
    hit = (guess * (truth[:, None] == np.arange(1, guess.shape[1] + 1))).sum(1)
    distance: Array = (guess**2).sum(1) - 2 * hit + 1
    return distance


def _design(encoding: Encoding, numbers: Array, codes: Array, folds: Array, fold_count: int) -> sparse.csr_array:
    """An intercept, each number with two bends, and an indicator per category, in the columns of the row's fold."""
    rows = encoding.encode(numbers, codes)
    scaled = np.nan_to_num(rows.numbers, copy=False)
    bent = [np.maximum(scaled - bend, 0) for bend in _BENDS] if len(scaled) <= _MAX_BENT_COLUMNS else []
    values = np.concatenate([np.ones((1, len(rows))), scaled, *bent, np.ones(rows.levels.shape)])
    dense = len(values) - len(rows.levels)
    offsets = dense + np.cumsum([0, *encoding.level_counts])
    places = np.empty(values.shape, np.int32)
    places[:dense] = np.arange(dense)[:, None]
    places[dense:] = rows.levels + offsets[:-1, None]
    places += (folds * offsets[-1]).astype(np.int32)
    starts = np.arange(0, values.size + 1, len(values), dtype=np.int32)
    return sparse.csr_array((values.T.ravel(), places.T.ravel(), starts), (len(rows), fold_count * offsets[-1]))


def _descend(design: Array, targets: Array, training: Array, curvature: Array, ridge: float) -> Array:
    """Accelerated steps under Böhning's bound on the Hessian, for all folds at once. `[folds, terms, groups]`."""
    terms, groups = design.shape[1], targets.shape[1]
    penalty = np.full(terms, ridge, np.float32)
    penalty[0] = 1e-2
    inverse = np.linalg.inv(curvature.astype(np.float64) + np.diag(penalty)).astype(np.float32)
    weights = ahead = np.zeros((FOLDS, groups, terms), np.float32)
    for step in range(_STEPS):
        guess = _softmax((ahead.reshape(-1, terms) @ design.T).reshape(FOLDS, groups, -1), 1)
        errors = (targets.T - guess) * training.T[:, None]
        gradient = (errors.reshape(FOLDS * groups, -1) @ design).reshape(ahead.shape) - ahead * penalty
        previous, weights = weights, ahead + gradient @ inverse
        if np.abs(weights - previous).max() < 1e-3:
            break
        ahead = weights + np.float32(step / (step + 3)) * (weights - previous)
    return weights.transpose(0, 2, 1)


def _softmax(logits: Array, axis: int) -> Array:
    odds: Array = np.exp(np.maximum(logits - logits.max(axis, keepdims=True), -30))
    odds /= odds.sum(axis, keepdims=True)
    return odds
