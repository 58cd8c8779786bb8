"""What debiasing costs, on data with a known truth. The true group is used only for scoring, on held-out rows."""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from benchmarks.markdown import print_table
from fairwatch import FairClassifier, FairRegressor, GroupMixture, Residualizer
from fairwatch.mitigation.selection import L1Selector, SemmsSelector

TRAIN, TEST = slice(2100), slice(2100, None)
ROWS = 3000
PENALTIES = (0, 0.3, 1, 3, 10)
RELATED, CAUSES, IRRELEVANT = ["z1", "z2", "z3", "z4"], ["z1", "z2", "x1", "x2"], 94
# Each binary feature's chance of being 1 in the two groups.
CHANCES = {"x1": (0.1, 0.9), "x2": (0.25, 0.75), "x3": (0.4, 0.6)}
PATTERNS = {"3, 1, 0.5": (3, 1, 0.5), "0.5, 1, 3": (0.5, 1, 3)}


def population(seed):
    random = np.random.default_rng(seed)
    return random, random.random(ROWS) < 0.5


def true_gap(outputs, group):
    return abs(outputs[group[TEST]].mean() - outputs[~group[TEST]].mean())


def residualizing(seed, separation):
    """`y = xa + xz + noise`. The groups are inferred from three columns outside the model, or from `xa` itself."""
    random, group = population(seed)
    X = pd.DataFrame(random.normal(size=(ROWS, 5)), columns=["xa", "xz", "p1", "p2", "p3"])
    X += np.outer(group, [separation, 0, 3, 3, 3])
    y = X["xa"] + X["xz"] + random.normal(size=ROWS)

    def fitted(inputs):
        model = LinearRegression().fit(inputs[TRAIN, :2], y[TRAIN])
        return [model.score(inputs[TEST, :2], y[TEST]), true_gap(model.predict(inputs[TEST, :2]), group)]

    figures = fitted(X.to_numpy())
    for proxies in (["p1", "p2", "p3"], ["xa"]):
        residualizer = Residualizer(proxies=proxies, related=["xa"]).fit(X[TRAIN])
        figures += [residualizer.predicted_cost(X[TRAIN], y[TRAIN]).after, *fitted(residualizer.transform(X))]
    return figures


def decay_rows(seeds):
    for separation in (0, 1, 2, 4, 8, 16):
        between = separation**2 / 4
        before = (between + 2) / (between + 3)
        found = np.mean([residualizing(seed, separation) for seed in seeds], axis=0)
        figures = [before, *found[:2], before - between / (between + 3), *found[2:]]
        yield [separation, *(f"{figure:.3f}" for figure in figures)]


def sweep(estimator, X, y, group, posterior):
    """For each penalty: the mean squared error or the error rate, and the true gap."""
    figures = []
    for penalty in PENALTIES:
        outputs = estimator(penalty).fit(X[TRAIN], y[TRAIN], sensitive_features=posterior).predict(X[TEST])
        figures += [np.mean((outputs - y[TEST]) ** 2), true_gap(outputs, group)]
    return figures


def infer(proxies, group):
    posterior = GroupMixture(2).fit(proxies[TRAIN]).predict_proba(proxies[TRAIN])
    auc = roc_auc_score(group[TRAIN], posterior[:, 0])
    return posterior, max(auc, 1 - auc)


def selecting(seed, separation, estimator):
    """Four columns follow the group, and two of them cause `y`, with two that do not follow it."""
    random, group = population(seed)
    names = [*RELATED, *(f"x{index + 1}" for index in range(IRRELEVANT + 2))]
    X = pd.DataFrame(random.normal(size=(ROWS, len(names))), columns=names)
    X[RELATED] += separation * (group[:, None] - 0.5)
    signal = X[CAUSES].sum(axis=1).to_numpy()
    y = signal + random.normal(size=ROWS) if estimator is FairRegressor else (random.random(ROWS) < expit(signal)) * 1
    posterior, auc = infer(X[RELATED], group)
    selected = [list(each().fit(X[TRAIN], y[TRAIN]).get_feature_names_out()) for each in (SemmsSelector, L1Selector)]
    return [
        [
            auc,
            len(set(CAUSES) - set(kept)),
            len(set(kept) - set(CAUSES)),
            *sweep(estimator, X[kept], y, group, posterior),
        ]
        for kept in (CAUSES, *selected)
    ]


def selection_rows(seeds, estimator):
    for separation in (0.5, 1, 2, 4):
        found = np.mean([selecting(seed, separation, estimator) for seed in seeds], axis=0)
        for name, (auc, missed, extra, *figures) in zip(("true", "SEMMS", "L1"), found, strict=True):
            yield [separation, f"{auc:.2f}", name, f"{missed:.1f}", f"{extra:.1f}", *paired(figures)]


def categorical(seed, coefficients):
    random, group = population(seed)
    X = pd.DataFrame({name: random.random(ROWS) < np.take(pair, group) for name, pair in CHANCES.items()}).astype(int)
    y = (random.random(ROWS) < expit((X.to_numpy() - 0.5) @ coefficients)) * 1
    posterior, auc = infer(X.astype(str), group)
    return [auc, *sweep(FairClassifier, X, y, group, posterior)]


def categorical_rows(seeds):
    for name, coefficients in PATTERNS.items():
        auc, *figures = np.mean([categorical(seed, coefficients) for seed in seeds], axis=0)
        yield [name, f"{auc:.2f}", *paired(figures)]


def paired(figures):
    return [f"{error:.3f} / {gap:.3f}" for error, gap in zip(figures[::2], figures[1::2], strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(parser.parse_args().seeds)
    penalties = [f"Penalty {penalty}" for penalty in PENALTIES]
    after = [f"{source}: {figure}" for source in ("Proxies", "`xa`") for figure in ("predicted", "R²", "gap")]
    print("Residualizing")
    print_table(["μ", "Before: formula", "R²", "gap", "After: formula", *after], decay_rows(seeds))
    for estimator, error in ((FairRegressor, "mean squared error"), (FairClassifier, "error rate")):
        print(f"\n{estimator.__name__}: {error} / true gap")
        print_table(["μ", "AUC", "Columns", "Missed", "Extra", *penalties], selection_rows(seeds, estimator))
    print("\nCategorical features: error rate / true gap")
    print_table(["Coefficients", "AUC", *penalties], categorical_rows(seeds))


if __name__ == "__main__":
    main()
