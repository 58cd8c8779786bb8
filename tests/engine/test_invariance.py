from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairwatch.engine.report import model_report
from fairwatch.store.checkpoints import load_monitor, save_monitor
from fairwatch.store.database import Database
from fairwatch.sums.timeline import Buckets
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
    gap_values,
    make_log,
    report_on,
    step,
)

BOTH = OBSERVED | REGION
SMALL = make_log(3000, 0.2, per_minute=2)
seeded = settings(max_examples=12, deadline=None, derandomize=True, database=None)


def cuts(rows):
    return st.lists(st.integers(1, rows - 1), max_size=6, unique=True).map(lambda inner: [0, *sorted(inner), rows])


def history(report):
    return [
        (alert["attribute"], alert["metric"], alert["rule"], alert["severity"], alert["started"])
        for alert in report["alerts"]
    ]


@seeded
@given(edges=cuts(len(SMALL)), seed=st.integers(0, 99), restart=st.integers(0, 6))
def test_cuts_order_resends_and_restarts_do_not_change_observed_gaps(tmp_path_factory, edges, seed, restart):
    log, monitor = SMALL.sample(fraction=1, shuffle=True, seed=seed), monitor_for(BOTH)
    parts = [(log[low:high].drop("label"), "predictions") for low, high in pairwise(edges)]
    parts += [(SMALL[low:high].select("id", "label"), "labels") for low, high in pairwise(edges)]
    for index, chosen in enumerate(np.random.default_rng(seed).permutation(len(parts) + 1)):
        feed(monitor, *parts[chosen % len(parts)])
        if index == restart:
            database = Database(tmp_path_factory.mktemp("state"), writer=True)
            save_monitor(database, monitor)
            monitor = load_monitor(database, "m")
            database.close()
    assert gap_values(model_report(monitor)) == pytest.approx(gap_values(report_on(SMALL, BOTH)), abs=1e-9)


@settings(seeded, max_examples=3)
@given(edges=cuts(30_000))
def test_cuts_change_neither_inferred_gaps_nor_alerts(edges):
    log, attributes = make_log(30_000, step(30_000, 18_000, 0.0, 0.3), sampled=0.2), LATENT | SAMPLED
    monitor = monitor_for(attributes, baseline={"first": "1h"})
    for low, high in pairwise(edges):
        feed(monitor, log[low:high])
    monitor.settle(finished=True)
    report, whole = model_report(monitor), report_on(log, attributes, baseline={"first": "1h"})
    assert gap_values(report) == pytest.approx(gap_values(whole), abs=1e-6)
    assert sorted(history(report)) == sorted(history(whole)) != []


@seeded
@given(seed=st.integers(0, 99), attributes=st.sampled_from([OBSERVED, PROXY]))
def test_summaries_merge_by_addition(seed, attributes):
    log = make_log(600, seed=seed)
    # The first rows go to both sides and twice to the whole, so that all three number the groups alike.
    shared, rest = log[:20].drop("id"), log[20:].drop("id")
    mine = np.random.default_rng(seed).random(len(rest)) < 0.4
    total = Buckets()
    for part in (rest.filter(mine), rest.filter(~mine)):
        total.add(feed(feed(monitor_for(attributes), shared), part).lanes[0].view.timeline)
    whole = feed(monitor_for(attributes), pl.concat([shared, shared, rest])).lanes[0].view.timeline
    assert total.sums == pytest.approx(whole.sums)


def test_the_latest_label_wins_and_goes_to_the_latest_prediction_with_its_id():
    log = make_log(2000).with_columns(pl.col("id") % 1000)
    wrong, right = log[1000:].select("id", label=1 - pl.col("label")), log[1000:].select("id", "label")
    expected = gap_values(report_on(log.with_columns(label=pl.when(pl.int_range(pl.len()) >= 1000).then("label"))))
    monitor = feed(feed(feed(monitor_for(), log.drop("label")), wrong, "labels"), right, "labels")
    assert gap_values(model_report(monitor)) == pytest.approx(expected)
    assert gap_values(report_on(log.drop("label"), late=pl.concat([wrong, right]))) == pytest.approx(expected)
    assert model_report(monitor)["rows"]["labelled"] == 1000


def test_labels_that_take_90_days_give_a_one_day_gap_and_a_page():
    days, daily = 104, 1440
    log = make_log(days * daily, 0.0, per_minute=1)
    harmed = (pl.col("group") == "b") & (pl.col("id") >= 9 * daily) & (pl.col("score") >= 0.5)
    log = log.with_columns(label=pl.when(harmed).then(0).otherwise("label"))
    monitor = monitor_for(labels={"mature_after": "90d"})
    for day in range(0, days, 2):
        feed(monitor, log[day * daily : (day + 2) * daily].drop("label"))
        # Bad outcomes are known a month before good ones.
        for label, delay in ((0, 58), (1, 88)):
            if day >= delay:
                feed(
                    monitor,
                    log[(day - delay) * daily : (day - delay + 2) * daily].filter(label=label).select("id", "label"),
                    "labels",
                )
    report = model_report(monitor)
    mature = log.filter(pl.col("time").is_between(START + 13 * 86_400, START + 14 * 86_400, closed="left"))
    assert gap_of(report, "fpr", "1d")["value"] == pytest.approx(gap_of(report_on(mature), "fpr")["value"], abs=1e-9)
    assert report["labels_as_of"].startswith("2026-01-14")
    (page,) = alerts_of(report, severity="page")
    assert "2026-04-10" <= page["started"] < "2026-04-12"
    assert not report["notices"]


def test_labels_later_than_configured_are_reported_and_still_page():
    log = make_log(80_000, 0.0)
    log = log.with_columns(
        label=pl.when((pl.col("group") == "b") & (pl.col("id") > 30_000) & (pl.col("score") >= 0.5))
        .then(0)
        .otherwise("label")
    )
    monitor = monitor_for(baseline={"first": "1h"})
    for start in range(0, 80_000, 10_000):
        feed(monitor, log[start : start + 10_000].drop("label"))
        if start >= 30_000:
            feed(monitor, log[start - 30_000 : start - 20_000].select("id", "label"), "labels")
    report = model_report(monitor)
    assert "mature_after" in report["notices"][0]
    assert len(alerts_of(report, severity="page")) == 1


@pytest.mark.parametrize("attributes", [SAMPLED, PROXY], ids=["sampled", "proxy"])
def test_groups_sent_after_their_predictions_count_as_if_logged(attributes):
    log, late = make_log(10_000, 0.2, separation=1.0), ["known", "p_a", "p_b"]
    monitor = feed(feed(monitor_for(attributes), log.drop(late)), log.select("id", *late), "labels")
    monitor.settle()
    assert gap_of(model_report(monitor))["value"] == pytest.approx(
        gap_of(report_on(log, attributes))["value"], abs=1e-3
    )


@pytest.mark.parametrize("stray", [0, START + 200 * 86_400])
def test_a_row_with_a_wrong_date_moves_neither_the_windows_nor_the_baseline(stray):
    log = make_log(30_000)
    monitor = monitor_for(baseline={"first": "1h"})
    for part in (
        log[:1].with_columns(id=-1, time=float(stray)),
        log[:9000],
        log[:1].with_columns(id=-2, time=float(stray)),
        log[9000:],
    ):
        feed(monitor, part)
    found, clean = (
        gap_of(report, window="1h") for report in (model_report(monitor), report_on(log, baseline={"first": "1h"}))
    )
    assert (found["value"], found["baseline"]) == (clean["value"], clean["baseline"])


def test_a_timeline_stays_small_however_long_it_runs():
    monitor = feed(monitor_for(), make_log(200_000, per_minute=1))
    assert len(monitor.lanes[0].view.timeline.starts) < 700
