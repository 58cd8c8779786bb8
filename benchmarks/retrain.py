"""Accuracy against the true gap, for the retrain job and other methods: 70/30 splits of three data sets.

The true attribute is used only for scoring, except in the rows that say they are given it.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.markdown import print_table
from benchmarks.rivals import FairRF, arl, cluster_smote, logistic
from benchmarks.scored import ADULT_PROXIES, COMPAS_PROXIES, as_training_rows, compas_people, timed
from fairwatch import load_config
from fairwatch.decode.tally import Tally
from fairwatch.demo.adult import load_adult
from fairwatch.mitigation.selection import SemmsSelector
from fairwatch.mitigation.tables import Design
from fairwatch.retrain.candidate import scores_of
from fairwatch.retrain.rows import logged_rows
from fairwatch.retrain.search import search
from fairwatch.retrain.trees import BoostedTrees

SWEPT = ["reweighed", "group_thresholds"]


@dataclass
class Study:
    title: str
    people: pl.DataFrame  # features, `label` and `truth`
    proxies: dict | None  # None: the features that SEMMS selects
    floors: dict  # accuracy, and the target gap at it if there is one


def adult(folder):
    people = as_training_rows(load_adult().with_columns(truth=pl.col("sex") == "Male"))
    return Study("Adult, sex", people, ADULT_PROXIES, {0.855: 0.10, 0.837: 0.07})


def compas(folder):
    features = ["sex", "age", "priors_count", "decile_score", "c_charge_degree", "^juv_.*$"]
    people = compas_people(folder).select(*features, "label", truth="black")
    return Study("COMPAS, African-American or not", people, COMPAS_PROXIES, dict.fromkeys([0.678, 0.64]))


def arrhythmia(folder):
    people = pl.read_csv(folder / "arrhythmia.csv", infer_schema_length=None)
    people = people.with_columns(label=pl.col("class") != 1, truth=pl.col("sex") == 0).drop("class", "sex")
    return Study("Arrhythmia, sex", people, None, dict.fromkeys([0.72, 0.66]))


def figures(decisions, people):
    """Accuracy, positive rate, and the true parity, TPR and FPR gaps."""
    labels, truth, decisions = people["label"].to_numpy() == 1, people["truth"].to_numpy(), np.asarray(decisions)
    gaps = [
        abs(decisions[rows & truth].mean() - decisions[rows & ~truth].mean())
        for rows in (labels | ~labels, labels, ~labels)
    ]
    return (decisions == labels).mean(), decisions.mean(), *gaps


def one_split(study, seed):
    chosen = {}
    with threadpool_limits(1):
        return list(methods_on(study, seed, chosen)), chosen


def methods_on(study, seed, chosen):
    """Yields method, setting and figures on the test part. `chosen` collects what the job itself picks."""
    people = study.people.sample(fraction=1, shuffle=True, seed=seed)
    cut, table, proxies = int(0.7 * people.height), people.drop("label", "truth").to_pandas(), study.proxies
    y, truth, test = people["label"].cast(int).to_numpy(), people["truth"].to_numpy(), people[cut:]
    if proxies is None:
        table = table.loc[:, SemmsSelector().fit(table[:cut], y[:cut]).get_support()]
        proxies = {"numeric": list(table.columns), "categorical": []}
    design = Design().fit(table[:cut])
    X, related = design.standardised(table), np.isin(design.sources_, proxies["numeric"] + proxies["categorical"])
    live = logistic().fit(X[:cut], y[:cut])
    log = timed(people.drop("truth").with_columns(score=live.predict_proba(X)[:, 1]))
    for method, setting, decisions in rivals(X[:cut], y[:cut], truth[:cut], X[cut:], truth[cut:], related, seed):
        yield method, setting, figures(decisions, test)

    runs = {"2 segments": ({"infer": proxies | {"groups": 2}}, None)}
    if people.height > 1000:
        known = np.random.default_rng(seed).random(people.height) < 0.1
        log = log.with_columns(known=pl.when(pl.Series(known)).then(people["truth"]))
        runs["segments by BIC"] = {"infer": proxies}, SWEPT
        runs["given a 10% sample"] = {"column": "known", "sample": "random", "infer": proxies}, SWEPT[:1]
    for evidence, (attribute, methods) in runs.items():
        section = {"group_aware": methods != SWEPT[:1], "training_share": 0.7, "methods": methods}
        settings = {"attributes": {"a": attribute}, "features": list(table.columns), "retrain": section}
        settings["min_support"] = min(30, people.height // 80)
        model = load_config({"models": {"m": settings}}).models["m"]
        found = search("m", model, logged_rows(model, [log], [], Tally()))
        scores = scores_of([each.rule for each in found.models.values()], found.models["trees"].features, test)
        for each, own in zip(found.result["candidates"], scores, strict=True):
            name, method, result = each["name"], each["method"], figures(own >= each["threshold"], test)
            if method != "unconstrained":
                yield (
                    f"{method}{' at the live rate' * ('live-rate' in name and method in SWEPT)}, {evidence}",
                    name,
                    result,
                )
            elif name == "trees" and not methods:
                yield "unconstrained trees", "", result
                for threshold in np.arange(0.5, 0.97, 0.02):
                    yield "trees, one higher threshold", f"{threshold:.2f}", figures(own >= threshold, test)
        held_out, picked = (
            test.tail(found.result["rows"]["held_out"]["count"]),
            found.models.get(found.result["chosen"]),
        )
        chosen[evidence] = picked and figures(picked.predict(held_out), held_out)


def rivals(X, y, truth, X_test, truth_test, related, seed):
    yield "unconstrained logistic", "", logistic().fit(X, y).predict(X_test)
    if not related.all():
        trees = BoostedTrees.suited_to(len(y)).fit(X[:, ~related], y)
        yield "proxies removed, trees", "", trees.predict(X_test[:, ~related])
    yield "ARL", "", arl(X, y).predict(X_test)
    for penalty in (0.5, 1, 2, 3, 5):
        yield "FairRF", f"{penalty:g}", FairRF(penalty, max_iter=100).on(X, y, X[:, related]).predict(X_test)
    for clusters in (2, 8):
        yield "cluster SMOTE", f"{clusters} clusters", cluster_smote(X, y, clusters, seed).predict(X_test)
    thresholds = ThresholdOptimizer(estimator=BoostedTrees.suited_to(len(y)), predict_method="predict_proba")
    thresholds.fit(X, y, sensitive_features=truth)
    decisions = thresholds.predict(X_test, sensitive_features=truth_test, random_state=seed)
    yield "Fairlearn thresholds, given the attribute", "", decisions
    # The bound is on each group's distance from the overall rate.
    parity = DemographicParity(difference_bound=0.04)
    reduction = ExponentiatedGradient(BoostedTrees.suited_to(len(y)), parity, max_iter=6, nu=1e-3)
    reduction.fit(X, y, sensitive_features=truth)
    yield "Fairlearn reduction, given the attribute", "", reduction.predict(X_test, random_state=seed)


def cells(runs):
    (accuracy, rate, gap, tpr, fpr), errors = np.mean(runs, 0), np.std(runs, 0) / np.sqrt(max(len(runs) - 1, 1))
    return f"{accuracy:.4f}", f"{gap:.3f} ± {errors[2]:.3f}", f"{tpr:.3f}", f"{fpr:.3f}", f"{rate:.3f}"


def rows_of(results, floors):
    """For each method and floor, the setting with the smallest mean gap among those whose mean accuracy reaches it."""
    for method, settings in results.items():
        means = {name: np.mean(runs, 0) for name, runs in settings.items()}
        reaching = [[name for name in means if means[name][0] >= floor] for floor in floors]
        picks = [min(names, key=lambda name: means[name][2]) for names in reaching if names]
        for name in dict.fromkeys(picks or [max(means, key=lambda name: means[name][0])]):
            yield method, name, *cells(settings[name])


def report(study, seeds, workers):
    results, chosen = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for found, picks in Parallel(workers)(delayed(one_split)(study, seed) for seed in range(seeds)):
        for method, setting, result in found:
            results[method][setting].append(result)
        for evidence, result in picks.items():
            chosen[evidence].append(result)
    print(f"\n## {study.title}, {seeds} splits")
    measures = ["Accuracy", "True gap", "TPR gap", "FPR gap", "Positive rate"]
    print_table(["Method", "Setting", *measures], rows_of(results, study.floors))
    picked = {evidence: [run for run in runs if run] for evidence, runs in chosen.items()}
    print_table(
        ["The job's own choice", "Splits with one", *measures],
        ([evidence, len(runs), *(cells(runs) if runs else "-" * 5)] for evidence, runs in picked.items()),
    )
    if targets := {floor: gap for floor, gap in study.floors.items() if gap}:
        swept = {name: np.array(list(each.values())) for name, each in results.items() if name.split(",")[0] in SWEPT}
        print_table(
            ["Splits in which a candidate has", *(f"gap ≤ {gap} at {floor}" for floor, gap in targets.items())],
            (
                [
                    name,
                    *(((runs[..., 0] >= floor) & (runs[..., 2] <= gap)).any(0).sum() for floor, gap in targets.items()),
                ]
                for name, runs in swept.items()
            ),
        )


def main():
    studies = {study.__name__: study for study in (adult, compas, arrhythmia)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with compas.csv and arrhythmia.csv")
    parser.add_argument("--only", choices=studies)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    if options.only not in (None, "adult") and not options.data:
        parser.error(f"{options.only} needs --data")
    for name in [options.only] if options.only else studies if options.data else ["adult"]:
        report(studies[name](options.data), options.seeds, options.workers)


if __name__ == "__main__":
    main()
