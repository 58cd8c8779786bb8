"""What the single HTML file says, for each kind of model and log."""

import re
from html import unescape

import polars as pl
import pytest

from fairwatch.common.times import HOUR, MINUTE, SECOND
from fairwatch.config.model import Model
from fairwatch.engine.review import review
from fairwatch.render.briefing import briefing, silence, state_of
from fairwatch.render.html import report_page
from fairwatch.replay.run import replay
from tests.support.logs import LATENT, OBSERVED, PROXY, REGION, SAMPLED, START, gap_of, make_log, report_on, step


def text_of(log, attributes=OBSERVED, **model):
    result = replay("m", Model(attributes=attributes, **model), [log])
    report = result.report()
    return words_in(report, result.monitor), report


def words_in(report, monitor):
    page = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", report_page({"m": report}, {"m": monitor}))
    return " ".join(unescape(re.sub(r"<[^>]+>", "", page)).split())


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        (OBSERVED, ["observed evidence", "Calibration curves"]),
        (SAMPLED, ["sampled evidence", "as long as it really is random", "tell the true groups apart well"]),
        (PROXY, ["proxy evidence", "the truth can lie outside it"]),
        (LATENT, ["does not show that the model is fair", "Who the segments are", "higher x", "Rows fall clearly"]),
    ],
)
def test_each_level_of_evidence_comes_with_its_caveat(attributes, words):
    text, report = text_of(make_log(3000), attributes | REGION)
    gap = gap_of(report)
    assert f"{gap['value']:.3f} {gap['lower']:.3f} to {gap['upper']:.3f}" in text
    assert [word for word in [*words, "of each cell"] if word not in text] == []


def test_an_unmeasurable_gap_gives_its_reason_and_no_figure():
    text, report = text_of(make_log(2000).drop("label"))
    assert f"True-positive rate tpr Not measurable: {gap_of(report, 'tpr')['reason']}." in text
    assert "Estimated true-positive rate" in text
    assert "Calibration curves" not in text


@pytest.mark.parametrize(
    ("log", "attributes", "model", "words"),
    [
        (make_log(2000).drop("time"), OBSERVED | REGION, {}, "no row has a 'time'"),
        (make_log(20), OBSERVED | REGION, {}, "No gap can be measured yet"),
        (make_log(100), LATENT | REGION, {}, "finding segments needs"),
        (make_log(500).with_columns(group=pl.lit("a")), OBSERVED, {}, "there are not two groups"),
        (make_log(2000), OBSERVED | REGION, {"task": "regression"}, "Mean prediction of each cell"),
        (make_log(2000), OBSERVED, {"columns": {"version": "region"}}, "Gaps of version north"),
        (make_log(2000), {"group": {"column": "group", "reference_group": "b"}}, {}, "Gap: positive-decision rate"),
        (make_log(2000).with_columns(pl.col("score") * 1.01), OBSERVED, {}, "'score' is not a number from 0 to 1"),
    ],
    ids=["untimed", "tiny", "no segments", "one group", "regression", "versions", "reference", "rejected"],
)
def test_unusual_logs_are_explained(log, attributes, model, words):
    assert words in text_of(log, attributes, **model)[0]


@pytest.mark.parametrize(("favourable", "harmed"), [("positive", "b"), ("negative", "a")])
def test_who_is_harmed_follows_which_decision_is_favourable(favourable, harmed):
    settings = {"baseline": {"first": "20m"}, "favourable": favourable}
    report = report_on(make_log(9000, gap=step(9000, 5000, 0, 0.3)).drop("label"), **settings)
    page = next(alert for alert in report["alerts"] if alert["severity"] == "page")
    assert briefing(report, Model(attributes=OBSERVED, **settings), page, None).harmed == harmed


@pytest.mark.parametrize(
    ("rule", "metric", "groups", "before", "after", "harmed"),
    [
        ("shift", "demographic_parity", ["segment_1"], 0.4, 0.2, "segment_1"),
        ("shift", "demographic_parity", ["segment_1"], 0.2, 0.4, None),
        ("baseline", "intersectional", ["a*north"], 0.0, -0.2, "a*north"),
        ("baseline", "intersectional", ["a*north"], 0.0, 0.2, None),
        ("baseline", "calibration", ["a", "b"], 0.0, 0.2, None),
    ],
)
def test_nobody_is_called_harmed_unless_their_decisions_are_worse(rule, metric, groups, before, after, harmed):
    snapshot = {"rule": rule, "metric": metric, "groups": groups, "before": before, "after": after}
    snapshot |= {"attribute": "x", "evidence": "observed", "headline": "", "onset": None}
    assert briefing({"attributes": {}}, Model(attributes=OBSERVED), None, snapshot).harmed == harmed


def test_a_review_names_its_period_and_lists_its_incidents():
    log = make_log(12_000, gap=step(12_000, 6000, 0, 0.3)).drop("label")
    monitor = replay("m", Model(attributes=OBSERVED, baseline={"first": "20m"}), [log]).monitor
    report = review(monitor, [], START * SECOND + 30 * MINUTE, START * SECOND + 50 * MINUTE)
    text = words_in(report, monitor)
    assert "2026-01-01 00:30 UTC to 2026-01-01 00:50 UTC Predictions in it4,000" in text
    assert f"Incidents ▲ Page group: {report['incidents'][-1]['summary']}" in text
    assert "Gap: positive-decision rate" in text and "All rows" not in text


def test_a_model_is_green_only_with_fresh_rows_a_baseline_and_no_waiver():
    model, report = Model(attributes=OBSERVED), report_on(make_log(6000, gap=0), baseline={"first": "20m"})
    assert state_of(report, silence(model, 59 * MINUTE)).tone == "green"
    assert "No prediction has come for 3 hours" in state_of(report, silence(model, 3 * HOUR)).text
    assert state_of(report | {"baseline": {"state": "learning"}}, None).verdict == "Learning"
    assert state_of(report | {"waivers": [{"attribute": "group"}]}, None).verdict == "Waived"
