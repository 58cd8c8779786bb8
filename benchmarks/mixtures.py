"""How well an unsupervised mixture recovers groups: on simulated data against theory, and on real data."""

import argparse
from itertools import permutations, product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.markdown import print_table
from benchmarks.scored import ADULT_PROXIES, COMPAS_PROXIES, compas_people
from fairwatch import GroupMixture
from fairwatch.demo.adult import load_adult
from fairwatch.mitigation.selection import SemmsSelector
from fairwatch.mixture.health import minimum_separation

ROWS = 10_000
_TRIANGLE = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])


def accuracy(found, truth, groups):
    """Under the best naming of the components, which no unsupervised fit can know."""
    return max(np.mean(np.array(names)[found] == truth) for names in permutations(range(groups)))


def gaussian_error(separation):
    """Three equal groups, each `separation` from the other two: the worst case for the bound."""
    random = np.random.default_rng(0)
    truth = random.integers(3, size=ROWS)
    points = separation * _TRIANGLE[truth] + random.normal(size=(ROWS, 2))
    return 1 - accuracy(GroupMixture(3, covariance="spherical").fit(points).predict(points), truth, 3)


def binary_accuracy(prior, apart):
    """Ours, and that of the best possible rule, for three binary features that differ by `apart` between groups."""
    random, chances = np.random.default_rng(0), np.array([0.5 - apart / 2, 0.5 + apart / 2])
    truth = (random.random(ROWS) < prior).astype(int)
    features = pd.DataFrame(random.random((ROWS, 3)) < chances[truth, None])
    mixture = GroupMixture(shares=[prior, 1 - prior]).fit(features)
    ones = np.array(list(product([0, 1], repeat=3))).sum(1)[:, None]
    best = (np.array([1 - prior, prior]) * chances**ones * (1 - chances) ** (3 - ones)).max(1).sum()
    return accuracy(mixture.predict(features), truth, 2), best


def auc(people, proxies, truth):
    posterior = GroupMixture(2, **proxies).fit(people).predict_proba(people)[:, 0]
    return max(area := roc_auc_score(truth, posterior), 1 - area)


def real_data(folder):
    adult = load_adult().to_pandas()
    yield "Adult, sex", auc(adult, ADULT_PROXIES, adult.sex == "Male"), 0.70
    if folder:
        compas = compas_people(folder).to_pandas()
        yield "COMPAS, race", auc(compas, COMPAS_PROXIES, compas.black), 0.62
        hearts = pd.read_csv(folder / "arrhythmia.csv")
        features = hearts.drop(columns=["class", "sex"])
        features = features.fillna(features.median())
        chosen = list(SemmsSelector().fit(features, hearts["class"] != 1).get_feature_names_out())
        yield (
            f"Arrhythmia, sex, from SEMMS's {len(chosen)} features",
            auc(features, {"numeric": chosen}, hearts.sex),
            0.57,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with compas.csv and arrhythmia.csv")
    options = parser.parse_args()
    bounds = {rate: minimum_separation(3, rate) for rate in (0.1, 0.05, 0.01)}
    print_table(
        ["Error wanted", "Minimum separation", "Error at 0.8 of it", "At it", "At 1.2 of it"],
        (
            [f"{rate:.0%}", f"{bound:.2f}", *(f"{gaussian_error(factor * bound):.1%}" for factor in (0.8, 1, 1.2))]
            for rate, bound in bounds.items()
        ),
    )
    priors = (0.1, 0.3, 0.5)
    print_table(
        ["Difference in each feature", *(f"Prior {prior}" for prior in priors)],
        (
            [apart, *("{:.2f} ({:.2f})".format(*binary_accuracy(prior, apart)) for prior in priors)]
            for apart in (0, 0.2, 0.4, 0.6, 0.8)
        ),
    )
    print_table(
        ["Data", "AUC", "Published"],
        ([name, f"{ours:.3f}", f"{theirs:.2f}"] for name, ours, theirs in real_data(options.data)),
    )


if __name__ == "__main__":
    main()
