import numpy as np
import polars as pl
import pytest
from fairlearn import metrics as fairlearn
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_score

from tests.support.logs import OBSERVED, REGION, START, alerts_of, gap_of, make_log, report_on


@pytest.mark.parametrize("column", ["group", "region"])
def test_gaps_equal_fairlearn(column):
    log = make_log(3000, gap=0.2)
    report = report_on(log, {column: {"column": column}})
    inputs = {"y_true": log["label"].to_numpy(), "y_pred": (log["score"] >= 0.5).to_numpy().astype(int)}
    inputs["sensitive_features"] = log[column].to_numpy()
    expected = {
        "demographic_parity": fairlearn.demographic_parity_difference(**inputs),
        "disparate_impact": fairlearn.demographic_parity_ratio(**inputs),
        "tpr": fairlearn.true_positive_rate_difference(**inputs),
        "fpr": fairlearn.false_positive_rate_difference(**inputs),
        "equalized_odds": fairlearn.equalized_odds_difference(**inputs),
        "predictive_parity": fairlearn.MetricFrame(metrics=precision_score, **inputs).difference(),
    }
    assert {metric: gap_of(report, metric)["value"] for metric in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("names", [["group", "region"], ["group", "region", "band"]])
def test_the_intersectional_gap_is_the_cell_farthest_from_the_overall_rate(names):
    log = make_log(9000, gap=0.2)
    attributes = OBSERVED | {"band": {"column": "x0", "bins": [-1, 1]}} | REGION
    gap = gap_of(report_on(log, attributes, intersections=[names]), "intersectional")
    band = (
        pl.when(pl.col("x0") < -1)
        .then(pl.lit("<-1"))
        .when(pl.col("x0") < 1)
        .then(pl.lit("-1-1"))
        .otherwise(pl.lit(">=1"))
    )
    away = ((pl.col("score") >= 0.5).mean() - (log["score"] >= 0.5).mean()).abs()
    cells = log.with_columns(band=band).group_by(names).agg(away=away, rows=pl.len())
    *cell, value, _ = cells.filter(pl.col("rows") >= 30).sort("away").row(-1)
    assert (gap["attribute"], gap["groups"], gap["value"]) == (
        "*".join(names),
        ["*".join(cell)],
        pytest.approx(value, abs=1e-9),
    )


def test_the_calibration_gap_is_the_distance_between_scikit_learns_curves():
    log = make_log(100_000, gap=0)
    truth = np.where(log["group"] == "a", log["score"], 0.5 + (log["score"] - 0.5) * 0.5)
    log = log.with_columns(label=np.random.default_rng(1).random(len(log)) < truth)
    a, b = (calibration_curve(part["label"], part["score"], n_bins=10)[0] for part in log.partition_by("group"))
    assert gap_of(report_on(log), "calibration")["value"] == pytest.approx(np.abs(a - b).mean(), abs=0.004)


def test_calibrated_groups_with_different_low_scores_have_no_calibration_gap():
    log = make_log(60_000).with_columns(score=pl.when(pl.col("group") == "a").then(0.09).otherwise(0.01))
    log = log.with_columns(label=np.random.default_rng(1).random(len(log)) < log["score"].to_numpy())
    assert gap_of(report_on(log), "calibration")["upper"] < 0.01


def test_intervals_cover_the_truth_about_95_times_in_100():
    # Each version is an independent sample, so one replay gives a hundred trials.
    log = make_log(60_000, gap=0.1).with_columns(version=pl.col("id") % 100)
    gaps = [
        gap
        for gap in report_on(log, columns={"version": "version"}, windows=["1h"])["versions"]["gaps"]
        if gap["window"] == "all"
    ]
    for metric, truth, most in [
        ("demographic_parity", 0.1, 0.99),
        ("disparate_impact", 0.75, 0.99),
        ("calibration", 0, 1),
    ]:
        assert (
            0.9 <= np.mean([gap["lower"] <= truth <= gap["upper"] for gap in gaps if gap["metric"] == metric]) <= most
        )


def test_each_window_holds_its_own_rows():
    log = make_log(43_200, per_minute=10).sample(fraction=1, shuffle=True, seed=0)
    report = report_on(log)
    for window, seconds in [("1h", 3600), ("1d", 86_400), ("7d", 7 * 86_400)]:
        recent = log.filter(pl.col("time") >= START + 3 * 86_400 - seconds)
        rates = recent.group_by("group").agg((pl.col("score") >= 0.5).mean())["score"]
        assert gap_of(report, window=window)["value"] == pytest.approx(rates.max() - rates.min(), abs=1e-9)


def test_with_labels_for_approved_cases_only_error_rates_are_unmeasurable_but_outcomes_are_not():
    log = make_log(gap=0.2).with_columns(label=pl.when(pl.col("score") >= 0.5).then("label"))
    report = report_on(log)
    for metric in ("tpr", "fpr", "equalized_odds"):
        assert gap_of(report, metric)["value"] is None
        assert "negative decisions" in gap_of(report, metric)["reason"]
    assert gap_of(report, "predictive_parity")["value"] < 0.03
    assert gap_of(report, "calibration")["value"] < 0.03


def test_before_labels_error_rates_are_estimated_and_never_alert():
    log = make_log(60_000, gap=0.3)
    labelled, unlabelled = report_on(log), report_on(log.drop("label"))
    for metric in ("tpr", "fpr"):
        estimate = gap_of(unlabelled, f"{metric}_estimated")
        assert estimate["estimated"]
        assert estimate["value"] == pytest.approx(gap_of(labelled, metric)["value"], abs=0.015)
        assert gap_of(unlabelled, metric)["value"] is None
    assert {alert["metric"] for alert in unlabelled["alerts"]} == {"demographic_parity"}


def test_favourable_sets_the_ratio_and_who_is_harmed():
    log = make_log(gap=0.2)
    for favourable, harmed, ratio in [("positive", "b", 0.2 / 0.4), ("negative", "a", 0.6 / 0.8)]:
        gap = gap_of(report_on(log, favourable=favourable), "disparate_impact")
        assert (gap["harmed"], gap["value"]) == (harmed, pytest.approx(ratio, abs=0.03))


def test_a_reference_group_is_in_every_comparison():
    rate = pl.col("region").replace_strict({"north": 0.2, "east": 0.45, "south": 0.8})
    log = make_log(6000).with_columns(decision=pl.col("id") % 100 < rate * 100)
    gap = gap_of(report_on(log, {"region": {"column": "region", "reference_group": "east"}}))
    assert (gap["groups"], gap["value"]) == (["south", "east"], pytest.approx(0.35, abs=0.04))


def test_multiclass_is_judged_by_the_favourable_class():
    log = make_log(4000, gap=0.2)
    named = log.with_columns(
        decision=pl.when(pl.col("score") >= 0.5).then(pl.lit("west")).otherwise("region"),
        label=pl.when(pl.col("label") == 1).then(pl.lit("west")).otherwise("region"),
    )
    report = report_on(named, task="multiclass", positive_label="west")
    assert [gap["value"] for gap in report["gaps"]] == [gap["value"] for gap in report_on(log)["gaps"]]


def test_regression_has_prediction_and_error_gaps_and_pages_in_its_own_unit():
    log = make_log(30_000).with_columns(label=50_000 + 9000 * pl.col("x0"))
    bias = pl.when((pl.col("group") == "b") & (pl.col("id") > 20_000)).then(-3000).otherwise(0)
    log = log.with_columns(score=pl.col("label") + bias + np.random.default_rng(1).normal(0, 2000, len(log)))
    report, error = report_on(log, task="regression", baseline={"first": "1h"}), pl.col("score") - pl.col("label")
    means = log.group_by("group").agg(
        mean_prediction=pl.mean("score"), mean_error=error.mean(), absolute_error=error.abs().mean()
    )
    for column in means.drop("group"):
        assert gap_of(report, column.name)["value"] == pytest.approx(column.max() - column.min())
    assert len(alerts_of(report, severity="page")) == 1


def test_a_canary_is_compared_with_the_live_model():
    canary = np.arange(30_000) % 5 == 0
    log = make_log(30_000, np.where(canary, 0.25, 0.0)).with_columns(version=np.where(canary, "v2", "v1"))
    gaps = report_on(log, columns={"version": "version"})["versions"]["gaps"]
    found = {
        gap["version"]: gap["value"] for gap in gaps if (gap["metric"], gap["window"]) == ("demographic_parity", "all")
    }
    assert found == pytest.approx({"v1": 0, "v2": 0.25}, abs=0.03)
