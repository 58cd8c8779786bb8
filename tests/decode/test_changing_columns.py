"""Columns that appear, vanish or change type, however the log is cut."""

import polars as pl
import pytest

from tests.support.decoding import decode, faults, in_parts, json_lines, scored
from tests.support.logs import PROXIES, make_log, report_on

sizes = pytest.mark.parametrize("size", [7, 100, 1000])


@pytest.mark.parametrize("extra", [{"LABEL": 1}, {"rare": 2}, {"meta": {"a": 1, "rare": 2}}])
def test_a_key_that_only_one_row_has_is_read(extra):
    rows = [{"score": 0.5, "meta": {"a": 1}, "time": "2026-01-01T00:00:00Z", "note": None}] * 1000
    frame = decode(json_lines([*rows[:501], rows[0] | extra, *rows[501:]])).frame
    (name,) = set(frame.columns) - set(decode(json_lines(rows)).frame.columns)
    assert frame[name].is_not_null().arg_true().to_list() == [501]


@sizes
def test_a_column_that_appears_or_vanishes_is_reported(size):
    rows = scored(old=[1] * 400 + [None] * 300, new=[None] * 400 + [1] * 300, rare=([1] + [None] * 9) * 70)
    batch = decode(*in_parts(rows, size))
    assert {(fault.reason, fault.message.split()[0]) for fault in batch.faults} == {
        ("column_appeared", "'new'"),
        ("column_vanished", "'old'"),
    }
    assert (len(faults(batch)["column_appeared"]), len(faults(batch)["column_vanished"])) == (1, 101)
    assert batch.frame.height == 700


@sizes
def test_a_number_that_turns_into_text_is_reported(size):
    batch = decode(*in_parts(scored(hours=[40] * 250 + ["35"] * 50 + ["full time"] * 100), size))
    assert batch.frame["hours"].to_list() == [40] * 250 + [35] * 50 + [None] * 100
    assert len(faults(batch)["bad_number"]) == 100


@pytest.mark.parametrize(("values", "kind"), [(["oops", *range(9)], pl.Float64), (["?", "cook", "nurse"], pl.String)])
def test_a_first_value_does_not_settle_a_features_type(values, kind):
    parts = in_parts(scored(job=values), 1)
    assert decode(*parts).frame["job"][-1] is not None
    assert decode("".join(parts)).frame["job"].dtype == kind


def test_names_that_differ_in_case_are_one_column_unless_they_disagree():
    batch = decode([{"score": 0.1}, {"Score": 0.2, "a": 1, "A": 2}, {"score": 0.3, "SCORE": 700, "a": 1}])
    assert batch.frame.select("@score", "a").rows() == [(0.1, None), (0.2, None), (0.3, 1)]
    assert faults(batch) == {"conflicting_columns": [2]}


def test_unreadable_proxies_and_bins_show_in_the_report():
    log = make_log(600).with_columns(
        pl.when(pl.col("x0") > 2).then(pl.lit("2+")).otherwise(pl.col("x0").cast(str)).alias("x0")
    )
    report = report_on(log, {"band": {"column": "x0", "bins": [0]}, "segment": {"infer": PROXIES}}, intersections=[])
    unreadable = (log["x0"] == "2+").sum()
    assert [(problem["reason"], problem["rows"]) for problem in report["problems"]] == [("bad_number", unreadable)]
    sizes = {
        size["group"]: size["rows"]
        for size in report["sizes"]
        if (size["attribute"], size["window"]) == ("band", "all")
    }
    assert sizes[None] == unreadable > 50
