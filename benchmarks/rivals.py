"""Published methods that need no attribute, for comparison only. Each is the method's idea on a logistic model."""

import numpy as np
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

from fairwatch import FairClassifier


def logistic():
    return LogisticRegression(solver="newton-cholesky")


def arl(X, y, rounds=5):
    """Adversarially reweighted learning: a linear adversary on features and label weighs up the learner's losses."""
    seen = np.column_stack([X, y, np.ones(len(y))])
    adversary, learner = np.zeros(seen.shape[1]), logistic().set_params(warm_start=True).fit(X, y)
    for _ in range(rounds):
        losses = np.logaddexp(0, (1 - 2 * y) * learner.decision_function(X))
        for _ in range(10):
            attention = expit(seen @ adversary)
            excess = losses - attention @ losses / attention.sum()
            adversary += 0.5 * (attention * (1 - attention) * excess) @ seen / attention.sum()
        attention = expit(seen @ adversary)
        learner.fit(X, y, sample_weight=1 + attention / attention.mean())
    return learner


class FairRF(FairClassifier):
    """Penalises the score's covariance with each related feature. The features' weights are re-solved at each step."""

    def on(self, X, y, related):
        self.related = related
        return self.fit(X, y, sensitive_features=y)

    def _unfairness(self, membership, parts, smoothing=0.5):
        def unfairness(chances):
            covariances = chances @ self.related / len(chances)
            sizes = np.hypot(covariances, 1e-3)
            shares = _onto_simplex(-sizes / (2 * smoothing))
            gradient = self.related @ (shares * covariances / sizes) / len(chances)
            return self.penalty * (shares @ sizes + smoothing * shares @ shares), self.penalty * gradient

        return unfairness


def _onto_simplex(values):
    level = ((np.cumsum(np.sort(values)[::-1]) - 1) / np.arange(1, len(values) + 1)).max()
    return np.maximum(values - level, 0)


def cluster_smote(X, y, clusters, seed):
    """Balances the labels within each k-means cluster, with rows drawn between neighbours of the rarer label."""
    random, homes = np.random.default_rng(seed), KMeans(clusters, n_init=1, random_state=seed).fit_predict(X)
    rows, labels = [X], [y]
    for home in range(clusters):
        counts = np.bincount(y[homes == home], minlength=2)
        rare, needed = X[(homes == home) & (y == counts.argmin())], np.ptp(counts)
        if len(rare) > 5:
            near = NearestNeighbors(n_neighbors=5).fit(rare).kneighbors(return_distance=False)
            start = random.integers(len(rare), size=needed)
            towards = rare[near[start, random.integers(5, size=needed)]]
            rows.append(rare[start] + random.random((needed, 1)) * (towards - rare[start]))
            labels.append(np.full(needed, counts.argmin()))
    return logistic().fit(np.vstack(rows), np.concatenate(labels))
