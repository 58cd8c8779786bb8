import numpy as np
import polars as pl
import pytest

from fairwatch import ConfigError
from tests.support.logs import LATENT, OBSERVED, PROXIES, PROXY, REGION, SAMPLED, alerts_of, gap_of, make_log, report_on

HOUR_BASELINE = {"first": "1h"}


def covers(gap, truth):
    return gap["lower"] <= truth <= gap["upper"]


@pytest.mark.parametrize("separation", [0.0, 1.0])
def test_a_sample_gives_every_true_gap_however_poor_the_proxies(separation):
    log = make_log(40_000, gap=0.2, separation=separation)
    truth, report = report_on(log, OBSERVED | REGION), report_on(log, SAMPLED | REGION)
    for metric in ("demographic_parity", "disparate_impact", "tpr", "fpr", "calibration", "intersectional"):
        assert gap_of(report, metric)["evidence"] == "sampled"
        assert covers(gap_of(report, metric), gap_of(truth, metric)["value"])
    assert gap_of(report)["upper"] - gap_of(report)["lower"] < 0.1


def test_a_sample_sent_later_by_id_gives_the_same_gap():
    log = make_log(gap=0.2, separation=1.0)
    late = report_on(log.drop("known"), SAMPLED, log.select("id", "known").drop_nulls())
    assert gap_of(late)["value"] == pytest.approx(gap_of(report_on(log, SAMPLED))["value"])


def test_two_sampled_attributes_are_corrected_jointly():
    # The proxies say nothing and the attributes nearly coincide, so a product of guesses would be far off.
    log = make_log(60_000, gap=0.3, separation=0, sampled=0.2)
    log = log.with_columns(twin=pl.when(pl.col("id") % 7 == 0).then(pl.lit("a")).otherwise("group"))
    log = log.with_columns(known_twin=pl.when(pl.col("known").is_not_null()).then("twin"))
    report = report_on(log, SAMPLED | {"twin": SAMPLED["group"] | {"column": "known_twin"}})
    truth = log.filter(group="b", twin="b")["score"].ge(0.5).mean()
    (cell,) = (rate for rate in report["rates"] if (rate["group"], rate["window"]) == ("b*b", "all"))
    assert cell["value"] == pytest.approx(truth, abs=0.02)


def test_a_thin_sample_gives_a_wide_interval_and_says_how_many_more_rows_it_needs():
    log = make_log(40_000, gap=0.2, separation=0.5, sampled=0.002)
    gap = gap_of(report_on(log, {"group": SAMPLED["group"] | {"precision": 0.05}}))
    assert gap["upper"] - gap["lower"] > 0.25
    enough = make_log(40_000, gap=0.2, separation=0.5, sampled=(gap["known_rows"] + gap["more_known_rows"]) / 40_000)
    wider = gap_of(report_on(enough, SAMPLED))
    assert 0.025 < wider["upper"] - wider["value"] < 0.06


def test_a_sample_that_follows_the_decision_is_refused_unless_its_rates_are_stated():
    log = make_log(40_000, gap=0.2, separation=0.5).with_columns(
        rate=pl.when(pl.col("score") >= 0.5).then(0.2).otherwise(0.04)
    )
    log = log.with_columns(known=pl.when(pl.col("rate") > np.random.default_rng(1).random(len(log))).then("group"))
    assert "does not look random" in gap_of(report_on(log, SAMPLED))["reason"]
    assert covers(gap_of(report_on(log, {"group": SAMPLED["group"] | {"sample_rate": "rate"}})), 0.2)


@pytest.mark.parametrize(("rows", "doubt"), [(pl.col("x0") > 0, "proxies"), (pl.col("id") < 10_000, "periods")])
def test_other_signs_of_a_biased_sample_are_reported(rows, doubt):
    log = make_log(gap=0, separation=1.0, sampled=0.1)
    assert not report_on(log, SAMPLED)["notices"]
    assert doubt in gap_of(report_on(log.with_columns(known=pl.when(rows).then("known")), SAMPLED))["note"]


def test_known_rows_rank_the_columns_as_proxies():
    log = make_log(separation=1.0).select("id", "time", "score", "known", "region", "x0", "x1", "x2", "p_a")
    ranking = [entry["column"] for entry in report_on(log, SAMPLED)["attributes"]["group"]["proxy_ranking"]]
    assert (ranking[0], ranking[-1]) == ("p_a", "region")


@pytest.mark.parametrize("right", ["regression", "weighted"])
def test_each_proxy_estimator_is_right_in_its_own_case_and_the_range_holds_both(right):
    log = make_log(60_000, gap=0.2, separation=1.0)
    log = log if right == "regression" else log.with_columns(decision=pl.col("x0") > 0)
    truth, gap = gap_of(report_on(log))["value"], gap_of(report_on(log, PROXY))
    assert gap["estimates"][right] == pytest.approx(truth, abs=0.015)
    assert abs(gap["estimates"]["weighted"] - gap["estimates"]["regression"]) > 0.08
    assert covers(gap, truth)
    assert "calibrated" in gap["note"]


def test_a_reference_file_stands_in_for_probabilities(tmp_path):
    make_log(5000, separation=1.0, seed=1).select("group", "x0", "x1", "x2").write_csv(tmp_path / "people.csv")
    log = make_log(gap=0.2, separation=1.0)
    attribute = {"column": "group", "reference": tmp_path / "people.csv", "infer": PROXIES}
    gap = gap_of(report_on(log.drop("group"), {"group": attribute}))
    assert gap["estimates"] == pytest.approx(gap_of(report_on(log, PROXY))["estimates"], abs=0.015)


def test_a_cell_of_two_guesses_names_its_assumption_and_never_pages():
    log = make_log(30_000, np.where(np.arange(30_000) > 15_000, 0.3, 0.0))
    report = report_on(
        log,
        LATENT | PROXY,
        baseline=HOUR_BASELINE,
        alerts={"page": dict.fromkeys(["demographic_parity", "tpr", "fpr"], False)},
    )
    assert "independent" in gap_of(report, "intersectional")["note"]
    assert alerts_of(report, metric="intersectional")
    assert not alerts_of(report, severity="page")


def test_segments_are_described_and_count_the_warm_up_rows():
    log = make_log(8000, gap=0.2, share=0.7).with_columns(zone=pl.col("group").replace({"a": "uptown", "b": "docks"}))
    infer = PROXIES | {"categorical": ["zone"], "shares": [0.5, 0.5]}
    report = report_on(log, {"segment": {"infer": infer, "truth": "known"}})
    details = report["attributes"]["segment"]
    assert "zone docks 100%" in details["descriptions"]["segment_2"]
    assert "lower x" in details["descriptions"]["segment_2"]
    assert gap_of(report)["value"] == pytest.approx(gap_of(report_on(log))["value"], abs=1e-3)
    assert details["health"]["auc"] > 0.99
    assert details["health"]["share_mismatch"] == pytest.approx(0.2, abs=0.02)
    assert "stated `shares`" in report["notices"][0]


def test_separation_is_the_mahalanobis_distance():
    health = report_on(make_log(6000, separation=2.0), LATENT)["attributes"]["segment"]["health"]
    assert (health["separation"], health["minimum_separation"]) == pytest.approx((2 * 3**0.5, 3.29), abs=0.1)


@pytest.mark.parametrize("columns", [2, 3])
def test_two_binary_columns_do_not_identify_a_mixture(columns):
    log = make_log(6000, separation=2.0).with_columns(pl.col("x0", "x1", "x2") > 0)
    infer = {"categorical": ["x0", "x1", "x2"][:columns], "groups": 2}
    assert report_on(log, {"segment": {"infer": infer}})["attributes"]["segment"]["health"]["identifiable"] == (
        columns == 3
    )


@pytest.mark.parametrize("groups", [None, 2])
def test_one_blob_has_no_separable_groups(groups):
    gap = gap_of(report_on(make_log(6000, separation=0), {"segment": {"infer": PROXIES | {"groups": groups}}}))
    assert gap["value"] is None
    assert "no separable groups" in gap["reason"]


def test_the_score_is_no_proxy_unless_asked_for():
    log, infer = make_log(3000), {"numeric": ["x0", "score"]}
    with pytest.raises(ConfigError, match="circular"):
        report_on(log, {"segment": {"infer": infer}})
    assert gap_of(report_on(log, {"segment": {"infer": infer | {"allow_outputs": True}}}))["value"] is not None


@pytest.mark.parametrize("width", [4, 10])
def test_an_unrelated_split_of_a_proxy_is_a_change_of_groups_and_no_page(width):
    log = make_log(90_000, separation=1.5)
    split = np.random.default_rng(1).choice([-width, width], len(log)) * (np.arange(len(log)) > 30_000)
    # The model reads that proxy, so the segments' gap does grow.
    log = log.with_columns(x0=pl.col("x0") + split, decision=(pl.col("score") + split / 40) >= 0.5)
    report = report_on(log, {"segment": {"infer": PROXIES | {"groups": 2}}}, baseline=HOUR_BASELINE)
    assert (
        len(alerts_of(report, rule="groups_changed")) == len(alerts_of(report, rule="groups_changed", ended=None)) == 1
    )
    assert not alerts_of(report, severity="page") + alerts_of(report, rule="baseline")
    assert gap_of(report)["baseline"] is None


def test_segments_follow_a_slow_drift_of_their_proxies():
    log = make_log(200_000, gap=0.1, separation=2.0).with_columns(pl.col("x0", "x1", "x2") + pl.col("id") / 400_000)
    report = report_on(log, {"segment": {"infer": PROXIES | {"half_life": 4000}}}, baseline=HOUR_BASELINE)
    sizes = [size["rows"] for size in report["sizes"] if size["window"] == "1h" and size["group"]]
    assert report["attributes"]["segment"]["health"]["adapted"]
    # The reference alone would put 7,100 rows in one segment.
    assert sizes == pytest.approx([6000, 6000], abs=400)
    assert not alerts_of(report, severity="page") + alerts_of(report, rule="groups_changed")


def test_harm_spread_over_all_segments_is_a_shift_warning():
    log = make_log(40_000).with_columns(
        decision=(pl.col("score") >= 0.5) & ((pl.col("id") < 25_000) | (pl.col("region") != "east"))
    )
    report = report_on(log, LATENT, baseline=HOUR_BASELINE)
    assert alerts_of(report, rule="shift", severity="warning")
    assert not alerts_of(report, severity="page")


def test_faint_segments_are_still_found_when_thin_traffic_cuts_the_warm_up_short():
    log = make_log(8000, per_minute=1, separation=1.15)
    assert report_on(log[:1001], LATENT)["attributes"]["segment"]["reason"]
    assert len(report_on(log, LATENT, baseline=HOUR_BASELINE)["attributes"]["segment"]["groups"]) == 2
