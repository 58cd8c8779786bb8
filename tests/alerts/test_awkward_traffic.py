import numpy as np
import polars as pl
import pytest

from fairwatch.alerts.book import Waiver
from fairwatch.common.times import SECOND
from fairwatch.engine.operations import Rebaseline, Waive
from fairwatch.engine.report import model_report
from tests.support.engine import feed, monitor_for
from tests.support.logs import (
    LATENT,
    OBSERVED,
    PROXY,
    REGION,
    SAMPLED,
    START,
    alerts_of,
    gap_of,
    make_log,
    report_on,
    step,
)

HOUR = {"first": "1h"}
DAY = 86_400


@pytest.mark.parametrize("kept", [0, 2])
def test_labels_that_stop_for_one_groups_refusals_are_no_page(kept):
    lost = (pl.col("group") == "b") & (pl.col("score") < 0.5) & (pl.col("id") > 20_000) & (pl.col("id") % 4 >= kept)
    report = report_on(make_log(60_000, 0.0).with_columns(label=pl.when(~lost).then("label")), baseline=HOUR)
    assert "differs between the groups" in gap_of(report, "fpr", "1h")["reason"]
    assert not alerts_of(report, severity="page")


def test_labels_missing_at_random_by_group_block_nothing():
    log = make_log(40_000, 0.2).with_columns(
        label=pl.when((pl.col("group") == "a") | (pl.col("id") % 9 == 0)).then("label")
    )
    assert gap_of(report_on(log), "fpr")["value"] == pytest.approx(0.105, abs=0.025)


@pytest.mark.parametrize("pilot_rows", [40, 600])
def test_a_smoke_test_long_before_launch_is_not_the_baseline(pilot_rows):
    log, monitor = make_log(20_000), monitor_for(baseline=HOUR)
    feed(feed(monitor, make_log(pilot_rows, 0.3, seed=1).with_columns(pl.col("time") - 30 * DAY)), log)
    assert gap_of(model_report(monitor))["baseline"] == gap_of(report_on(log, baseline=HOUR))["baseline"]


def test_the_latest_run_of_a_batch_job_pages_at_once():
    log = make_log(30_000, step(30_000, 27_000, 0.02, 0.3)).with_columns(time=START + pl.col("id") // 3000 * DAY)
    (page,) = alerts_of(report_on(log), severity="page")
    assert page["started"] == "2026-01-10T00:00:00Z"


def test_a_sample_sent_late_in_shuffled_parts_pages_as_if_logged():
    log = make_log(60_000, step(60_000, 45_000, 0.02, 0.3), separation=1.0, sampled=0.04)
    monitor = feed(monitor_for(SAMPLED, baseline={"first": "3h"}), log.drop("known"))
    for part in log.select("id", "known").drop_nulls().sample(fraction=1, shuffle=True, seed=0).iter_slices(500):
        feed(monitor, part, "labels")
    assert len(alerts_of(model_report(monitor), severity="page")) == 1


def test_labels_backfilled_newest_first_give_the_true_baseline_and_a_page():
    harmed = (pl.col("group") == "b") & (pl.col("id") > 40_000) & (pl.col("score") >= 0.5)
    log = make_log(60_000, 0.0).with_columns(label=pl.when(harmed).then(0).otherwise("label"))
    monitor = feed(monitor_for(baseline=HOUR), log.drop("label"))
    for part in reversed(list(log.select("id", "label").iter_slices(10_000))):
        feed(monitor, part, "labels")
    report = model_report(monitor)
    assert gap_of(report, "fpr")["baseline"] == pytest.approx(gap_of(report_on(log, baseline=HOUR), "fpr")["baseline"])
    assert len(alerts_of(report, severity="page")) == 1


def test_a_few_dozen_rows_a_year_ahead_leave_the_windows_alone():
    log = make_log(20_000).with_columns(pl.col("time") + 365 * DAY * (pl.col("id") % 500 == 7))
    assert gap_of(report_on(log), window="1h")["value"] is not None


def test_harm_to_one_cell_is_one_page_though_its_attributes_show_it_later():
    hit = (pl.col("group") == "b") & (pl.col("region") == "east") & (pl.col("id") > 24_000)
    log = make_log(80_000, 0.0).with_columns(decision=(pl.col("score") >= 0.5) & ~(hit & (pl.col("id") % 3 > 0)))
    report = report_on(log, OBSERVED | REGION, baseline={"first": "2h"})
    (page,) = alerts_of(report, severity="page")
    assert (page["attribute"], page["ended"]) == ("group*region", None)


def test_a_small_log_over_its_limit_warns():
    log = pl.DataFrame({"group": ["a", "b"] * 50, "decision": [index < (63, 38)[index % 2] for index in range(100)]})
    assert alerts_of(report_on(log), rule="limit")


def test_a_log_without_times_is_compared_with_a_baseline_file(tmp_path):
    make_log(30_000, 0.0, seed=1).write_csv(tmp_path / "before.csv")
    report = report_on(make_log(30_000, 0.08).drop("time"), baseline={"file": tmp_path / "before.csv"})
    assert alerts_of(report, rule="baseline", metric="demographic_parity")


@pytest.mark.parametrize("shape", ["uniform", "lognormal"])
def test_a_flat_or_skewed_blob_has_no_separable_groups(shape):
    columns = getattr(np.random.default_rng(0), shape)(size=(3, 6000))
    log = make_log(6000).with_columns(x0=columns[0], x1=columns[1], x2=columns[2])
    assert "no separable groups" in gap_of(report_on(log, LATENT))["reason"]


def test_probabilities_that_never_vary_give_no_gap():
    assert gap_of(report_on(make_log(5000, 0.3, separation=0), PROXY))["value"] is None


def test_a_sample_that_stops_before_the_model_changes_gives_no_gap():
    log = make_log(40_000, step(40_000, 20_000, 0.0, 0.4), separation=0.5)
    report = report_on(log.with_columns(known=pl.when(pl.col("id") < 20_000).then("known")), SAMPLED)
    assert "almost no rows with a known group" in gap_of(report)["reason"]


def test_a_waiver_ends_a_page_that_an_intersection_shares():
    monitor = monitor_for(OBSERVED | REGION, baseline=HOUR)
    feed(monitor, make_log(30_000, step(30_000, 15_000, 0.0, 0.3)))
    assert "group*region intersectional" in alerts_of(model_report(monitor), severity="page", ended=None)[0]["also"]
    Waive(0, Waiver("group", None, 2 * START * SECOND, "known")).apply(monitor)
    assert not [alert for alert in monitor.book.open if alert.signal.severity == "page"]


def test_segments_found_anew_leave_older_rows_as_they_were():
    log, monitor = make_log(40_000, 0.2), monitor_for(LATENT, baseline=HOUR)
    split = log.with_columns(pl.col("x0") + 20 * (pl.col("id") % 2))
    feed(feed(monitor, log[:20_000]), split[20_000:30_000])
    Rebaseline(0, "new source").apply(monitor)
    period = [np.array([(START + minutes * 60) * SECOND]) for minutes in (40, 90)]
    before = monitor.lanes[0].view.timeline.between(*period)
    feed(feed(monitor, split[6000:6001].with_columns(id=-1)), split[30_000:])
    assert monitor.lanes[0].view.timeline.between(*period)[..., : before.shape[-1]] == pytest.approx(before)


def test_a_regression_value_too_large_to_square_is_rejected():
    log = make_log(500).with_columns(score=pl.when(pl.col("id") == 3).then(1e308).otherwise("score"))
    report = report_on(log, task="regression")
    assert (report["rows"]["rejected"], gap_of(report, "mean_prediction")["upper"] < 1) == (1, True)
