"""How well a random sample of known rows, with proxies, recovers the true gap."""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.markdown import print_table
from benchmarks.scored import ADULT_PROXIES, COMPAS_PROXIES, adult_log, compas_log, timed
from fairwatch.demo.adult import CATEGORICAL, NUMERIC
from tests.support.logs import report_on

METRICS = {"demographic_parity": pl.lit(True), "tpr": pl.col("label") == 1, "fpr": pl.col("label") == 0}


def direct_gap(log, attribute, among):
    rates = log.filter(among).group_by(attribute).agg((pl.col("score") >= 0.5).mean())["score"]
    return rates.max() - rates.min()


def trials(log, attribute, infer, known, count):
    """Per trial and metric: our error, the error of the known rows alone, and whether our interval held."""
    log = timed(log.select(attribute, "score", "label", *infer.get("numeric", []), *infer.get("categorical", [])))
    truths = {metric: direct_gap(log, attribute, among) for metric, among in METRICS.items()}
    attributes = {"a": {"column": attribute, "sample": "random", "infer": infer}}
    results = np.full((count, len(METRICS), 3), np.nan)
    for trial in range(count):
        chosen = pl.Series(np.random.default_rng(trial).permutation(log.height) < known)
        report = report_on(log.with_columns(pl.when(chosen).then(attribute)), attributes, windows=["1d"])
        gaps = {gap["metric"]: gap for gap in report["gaps"] if gap["window"] == "all"}
        for index, (metric, truth) in enumerate(truths.items()):
            if (gap := gaps[metric])["value"] is not None:
                alone = direct_gap(log.filter(chosen), attribute, METRICS[metric])
                results[trial, index] = gap["value"] - truth, alone - truth, gap["lower"] <= truth <= gap["upper"]
    return results


def summary(results):
    """The parity gap's two errors, each metric's gain, and the coverage of all three."""
    ours, alone = np.sqrt(np.nanmean(results[..., :2] ** 2, axis=0)).T
    return ours[0], alone[0], alone / ours, np.nanmean(results[..., 2], axis=0)


def scenarios(data):
    adult = adult_log()
    noise = adult.with_columns(**{name: np.random.default_rng(ord(name)).normal(size=adult.height) for name in "uvw"})
    denied = (pl.col("sex") == "Female") & (pl.int_range(pl.len()) > pl.len() / 2)
    unfair = adult.with_columns(score=pl.when(denied).then(0.0).otherwise("score"))
    yield "Adult, sex", adult, "sex", ADULT_PROXIES, 1000
    yield (
        "Adult, sex, all nine features as proxies",
        adult,
        "sex",
        {"numeric": NUMERIC, "categorical": CATEGORICAL},
        1000,
    )
    yield "Adult, sex, thin sample", adult, "sex", ADULT_PROXIES, 150
    yield "Adult, sex, useless proxies", noise, "sex", {"numeric": list("uvw")}, 1000
    yield "Adult, sex, women denied from half-way", unfair, "sex", ADULT_PROXIES, 1000
    yield "Adult, sex, the same, after warm-up", unfair, "sex", ADULT_PROXIES, 4000
    three = adult.with_columns(pl.col("race").replace_strict({"White": "White", "Black": "Black"}, default="Other"))
    yield "Adult, race in three groups", three, "race", ADULT_PROXIES, 1000
    if data:
        yield "COMPAS, race", compas_log(data), "black", COMPAS_PROXIES, 500


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with compas.csv")
    parser.add_argument("--trials", type=int, default=200)
    options = parser.parse_args()

    def rows():
        for name, log, attribute, infer, known in scenarios(options.data):
            ours, alone, gains, coverage = summary(trials(log, attribute, infer, known, options.trials))
            shown = " / ".join(f"{gain:.2f}" for gain in gains), " / ".join(f"{share:.1%}" for share in coverage)
            yield name, f"{known:,}", f"{ours:.4f}", f"{alone:.4f}", *shown

    print_table(["Scenario", "Known rows", "Error", "Known rows alone", "Gain: parity / TPR / FPR", "Coverage"], rows())


if __name__ == "__main__":
    main()
