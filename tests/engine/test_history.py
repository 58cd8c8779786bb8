"""Trends and calibration curves, against the rows themselves."""

import numpy as np
import polars as pl
import pytest

from fairwatch.common.times import HOUR, SECOND
from fairwatch.config.model import Model
from fairwatch.engine.history import Excerpt
from fairwatch.gaps.rates import RATES
from fairwatch.replay.run import replay
from tests.support.logs import OBSERVED, PROXY, SAMPLED, START, gap_of, make_log, step

PARITY, TPR = RATES["classification"][:2]


def replayed(log, attributes=OBSERVED, window="1h", **model):
    result = replay("m", Model(attributes=attributes, **{"baseline": {"first": "6h"}} | model), [log])
    return Excerpt.of(result.monitor, result.monitor.lanes[0], window), result.report()


def rate_between(log, group, start, end):
    rows = log.filter(pl.col("group") == group, pl.col("time").is_between(start / SECOND, end / SECOND, "left"))
    return (rows["score"] >= 0.5).mean()


@pytest.fixture(scope="module")
def flipping():
    """Thirty hours, in which the gap changes sides. The oldest buckets have been merged into long ones."""
    log = make_log(36_000, gap=step(36_000, 30_000, 0.15, -0.15), per_minute=20)
    return log, *replayed(log, windows=["1h", "6h"])


def test_every_point_is_the_gap_of_the_period_that_it_names(flipping):
    log, excerpt, _ = flipping
    trend = excerpt.trend(PARITY, ["a", "b"])
    assert (trend.ends - trend.starts).max() > 6 * HOUR
    for start, end, value, rate in zip(trend.starts, trend.ends, trend.value, trend.rates["b"], strict=True):
        assert rate == pytest.approx(rate_between(log, "b", start, end))
        assert value == pytest.approx(rate_between(log, "a", start, end) - rate)
    assert trend.lower[0] > 0 > trend.upper[-1]


def test_the_last_point_and_the_lines_are_those_of_the_report(flipping):
    _, excerpt, report = flipping
    gap = gap_of(report, window="1h")
    trend = excerpt.trend(PARITY, gap["groups"])
    assert [trend.value[-1], trend.lower[-1], trend.upper[-1]] == pytest.approx(
        [gap["value"], gap["lower"], gap["upper"]], abs=1e-4
    )
    page = next(alert for alert in report["alerts"] if alert["severity"] == "page" and alert["metric"] == PARITY.metric)
    assert (trend.baseline, trend.line, trend.limit) == pytest.approx((page["baseline"], page["line"], 0.1))
    assert excerpt.trend(PARITY, ["a", "b"]).line == pytest.approx(1.5 * gap["baseline"])


def test_calibration_curves_are_the_bins_own_means(flipping):
    log, excerpt, _ = flipping
    bins = log.filter(group="b").group_by((pl.col("score") * 10).floor().alias("bin")).agg(pl.mean("score", "label"))
    bins = bins.sort("bin")
    curve = excerpt.calibration_curves(all_rows=True)["b"]
    assert curve.scores == pytest.approx(bins["score"].to_numpy())
    assert curve.outcomes == pytest.approx(bins["label"].to_numpy())
    assert ((curve.lower < curve.scores) & (curve.scores < curve.upper)).sum() >= 8


def test_a_reviews_period_bounds_its_charts():
    log, period = make_log(6000, per_minute=10), (START * SECOND + 2 * HOUR, START * SECOND + 5 * HOUR)
    monitor = replay("m", Model(attributes=OBSERVED), [log]).monitor
    excerpt = Excerpt.of(monitor, monitor.lanes[0], "1h", period)
    trend = excerpt.trend(PARITY, ["a", "b"])
    assert (trend.starts[0], trend.ends[-1]) == period
    lowest = log[1200:3000].filter(pl.col("score") < 0.1, group="a")
    assert excerpt.calibration_curves(all_rows=True)["a"].outcomes[0] == pytest.approx(lowest["label"].mean())


def test_groups_and_bins_with_few_rows_are_withheld():
    log = make_log(3000, per_minute=5).with_columns(
        group=pl.when(pl.col("id") % 200 == 0).then(pl.lit("rare")).otherwise("group"),
        score=pl.when(pl.col("id") < 5).then(0.95).otherwise(pl.col("score").clip(0, 0.89)),
    )
    excerpt, _ = replayed(log)
    assert excerpt.trend(PARITY, ["a", "rare"]) is None
    assert np.isnan(excerpt.trend(PARITY, ["a", "b"]).rates["rare"]).all()
    curves = excerpt.calibration_curves(all_rows=True)
    assert set(curves) == {"a", "b"}
    assert all(curve.scores.max() < 0.9 for curve in curves.values())


def test_rates_that_need_labels_stop_where_labels_are_mature():
    excerpt, _ = replayed(make_log(6000, per_minute=10), labels={"mature_after": "3h"})
    assert excerpt.trend(PARITY, ["a", "b"]).ends[-1] - excerpt.trend(TPR, ["a", "b"]).ends[-1] == 3 * HOUR


@pytest.mark.parametrize("attributes", [SAMPLED, PROXY])
def test_inferred_groups_keep_the_reports_interval(attributes):
    excerpt, report = replayed(make_log(6000, gap=0.25, separation=1.0, sampled=0.2), attributes)
    trend, gap = excerpt.trend(PARITY, ["a", "b"]), gap_of(report, window="1h")
    assert [trend.lower[-1], trend.upper[-1]] == pytest.approx([gap["lower"], gap["upper"]], abs=1e-4)


def test_a_long_history_is_bounded_and_ignores_a_stray_date():
    log = make_log(20_000, per_minute=0.05).with_columns(time=pl.when(id=0).then(86_400.0).otherwise("time"))
    trend = replayed(log, window="7d")[0].trend(PARITY, ["a", "b"])
    assert 60 < len(trend.ends) <= 121
    assert 0 <= trend.starts[0] / SECOND - START < 3600
