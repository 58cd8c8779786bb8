import numpy as np
import polars as pl
import pytest

from fairwatch.common.times import parse_instant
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

ROWS, FAULT = 120_000, 60_000
NO_LIMITS = {"limits": dict.fromkeys(["demographic_parity", "tpr", "fpr", "calibration"])}


def watch(log, attributes=OBSERVED, **model):
    return report_on(log, attributes, **{"baseline": {"first": "4h"}, "windows": ["1h"]} | model)


def minutes_after_fault(time):
    return (parse_instant(time) / 1e6 - START) / 60 - FAULT / 200


@pytest.mark.parametrize(
    "attributes", [OBSERVED, SAMPLED, PROXY, LATENT], ids=["observed", "sampled", "proxy", "latent"]
)
def test_a_tripled_gap_is_one_page(attributes):
    (page,) = alerts_of(watch(make_log(ROWS, step(ROWS, FAULT, 0.05, 0.15)), attributes), severity="page")
    assert 0 < minutes_after_fault(page["started"]) < 75
    assert abs(minutes_after_fault(page["onset"])) < 20
    assert (page["rule"], page["ended"]) == ("baseline", None)


def test_a_page_ends_after_recovery_and_a_relapse_is_a_new_incident():
    gap = np.repeat([0.02, 0.2, 0.02, 0.2], [FAULT, 20_000, 60_000, 20_000])
    first, second = alerts_of(watch(make_log(len(gap), gap)), severity="page")
    assert 100 < minutes_after_fault(first["ended"]) < 400 < minutes_after_fault(second["started"])
    assert first["incident"] != second["incident"]


@pytest.mark.parametrize(
    "gap",
    [step(ROWS, FAULT, 0.08, -0.08), np.interp(np.arange(ROWS), [FAULT, ROWS], [0.03, 0.13])],
    ids=["flip", "ramp"],
)
def test_a_flip_of_sign_and_a_slow_ramp_page_while_the_baseline_stays(gap):
    report = watch(make_log(ROWS, gap))
    assert len(alerts_of(report, severity="page")) == 1
    assert gap_of(report)["baseline"] == pytest.approx(gap[0], abs=0.015)


def test_new_harm_beneath_a_larger_gap_pages():
    east = pl.when(pl.col("id") > FAULT).then(0.35).otherwise(0.5)
    rate = pl.when(pl.col("region") == "north").then(0.55).when(pl.col("region") == "south").then(0.1).otherwise(east)
    log = make_log(ROWS).with_columns(decision=rate > np.random.default_rng(1).random(ROWS)).drop("label")
    (page,) = alerts_of(watch(log, REGION), severity="page")
    assert page["groups"] == ["north", "east"]


@pytest.mark.parametrize(("gap", "per_minute"), [(0, 20), (0.02, 200), (0.05, 2000)])
def test_a_steady_model_raises_nothing(gap, per_minute):
    log = make_log(300_000, gap, per_minute, share=0.8)
    assert not report_on(log, OBSERVED | REGION, baseline={"first": "1h"}, alerts=NO_LIMITS)["alerts"]


def test_a_gap_just_under_its_line_does_not_page():
    assert not alerts_of(watch(make_log(600_000, step(600_000, FAULT, 0.05, 0.073))), severity="page")


def test_a_gap_that_sits_on_its_limit_does_not_flap():
    assert len(
        alerts_of(watch(make_log(600_000, step(600_000, FAULT, 0.05, 0.1))), metric="demographic_parity", rule="limit")
    ) in (1, 2)


@pytest.mark.parametrize(
    ("attributes", "before", "rules"),
    [(OBSERVED, 0.09, ["limit"]), (OBSERVED, 0.115, []), (LATENT, 0.09, [])],
    ids=["crossed", "already over", "latent"],
)
def test_a_limit_pages_only_when_newly_crossed_on_real_groups(attributes, before, rules):
    report = watch(make_log(300_000, step(300_000, FAULT, before, 0.125)).drop("label"), attributes)
    assert [alert["rule"] for alert in alerts_of(report, severity="page")] == rules
    assert alerts_of(report, rule="limit", severity="warning")


def test_a_limit_warns_with_no_baseline_and_no_times():
    assert alerts_of(report_on(make_log(600, 0.3).drop("time")), rule="limit", metric="demographic_parity", ended=None)


def test_harm_that_shows_in_an_intersection_too_is_still_one_page():
    report = watch(make_log(ROWS, step(ROWS, FAULT, 0.0, 0.3)), OBSERVED | REGION)
    (page,) = alerts_of(report, severity="page")
    assert page["attribute"] == "group"
    assert "group*region intersectional" in page["also"]


def test_harm_that_only_an_intersection_shows_pages():
    log = make_log(ROWS, 0.0)
    sign = pl.when((pl.col("group") == "a") == (pl.col("id") % 2 == 0)).then(0.1).otherwise(-0.1) * (
        pl.col("id") > FAULT
    )
    log = log.with_columns(half=pl.col("id") % 2, decision=0.4 + sign > np.random.default_rng(1).random(ROWS)).drop(
        "label"
    )
    assert [
        page["attribute"] for page in alerts_of(watch(log, OBSERVED | {"half": {"column": "half"}}), severity="page")
    ] == ["group*half"]


@pytest.mark.parametrize("truth", [pl.col("score") * 0.7, 0.5 + (pl.col("score") - 0.5) * 0.3], ids=["level", "slope"])
def test_miscalibration_of_one_group_pages(truth):
    chance = pl.when((pl.col("group") == "b") & (pl.col("id") > FAULT)).then(truth).otherwise("score")
    log = make_log(ROWS, 0.0).with_columns(label=chance > np.random.default_rng(1).random(ROWS))
    report = watch(log, alerts={"page": {"tpr": False, "fpr": False}})
    assert [page["metric"] for page in alerts_of(report, severity="page")] == ["calibration"]


def test_a_baseline_file_pages_from_the_first_rows(tmp_path):
    make_log(30_000, 0.02, seed=1).write_parquet(tmp_path / "before.parquet")
    for attributes in (OBSERVED, LATENT, SAMPLED):
        report = watch(make_log(20_000, 0.2), attributes, baseline={"file": tmp_path / "before.parquet"})
        assert report["rows"]["accepted"] == 20_000
        assert gap_of(report)["baseline"] == pytest.approx(0.02, abs=0.02)
        assert len(alerts_of(report, severity="page")) == 1


@pytest.mark.parametrize("favourable", ["positive", "negative"])
def test_refusing_a_whole_group_pages_even_if_the_gap_cannot_grow_by_half(favourable):
    log = make_log(ROWS, step(ROWS, FAULT, 0.32, 0.4)).drop("label")
    log = log if favourable == "positive" else log.with_columns(score=1 - pl.col("score"))
    (page,) = alerts_of(watch(log, favourable=favourable), severity="page")
    assert page["summary"].startswith("b gets the favourable decision 0% as often as a")
    assert (page["groups"][0], page["value"]) == (
        "a" if favourable == "positive" else "b",
        pytest.approx(0.4, abs=0.05),
    )
