"""Inputs of kinds that have broken monitors, through every way in."""

import json
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fairwatch
from tests.support.decoding import json_lines
from tests.support.forked import ForkedDaemon
from tests.support.logs import OBSERVED, START, gap_of

WAYS = ["csv", "jsonl", "pandas", "polars", "http"]
DEFAULT = {"attributes": OBSERVED, "windows": ["1h"]}
MODELS = {
    **dict.fromkeys(["unknown", "one-label", "zeros", "tiny", "ambiguous", "dates", "lenient"], DEFAULT),
    "strict": DEFAULT | {"threshold": 0.8},
    "words": DEFAULT | {"positive_label": ">50K"},
    "postcodes": DEFAULT | {"attributes": {"postcode": {"column": "postcode"}}},
    "blob": DEFAULT | {"attributes": {"segment": {"infer": {"numeric": ["x", "y"], "warm_up": 600}}}},
}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with closing(ForkedDaemon(tmp_path_factory.mktemp("daemon"), {"models": MODELS})) as daemon:
        yield daemon.start()


@pytest.fixture(params=WAYS)
def report(request, tmp_path):
    def through(model, rows):
        table = pd.DataFrame(
            {"id": range(len(rows["score"])), "time": START + np.arange(len(rows["score"])) / 50} | rows
        )
        log = tmp_path / "log"
        if request.param == "http":
            daemon = request.getfixturevalue("running")
            receipt = daemon.post(json_lines(table.to_dict("records")), model=model).json()
            if "error" in receipt:
                raise fairwatch.InputError(receipt["error"])
            return daemon.report_with(model, accepted=receipt["accepted"])
        if request.param == "csv":
            table.to_csv(log, index=False)
        elif request.param == "jsonl":
            log.write_text(json_lines(table.to_dict("records")))
        else:
            log = table if request.param == "pandas" else pl.from_pandas(table)
        return fairwatch.report({"models": {model: MODELS[model]}}, log)["models"][model]

    return through


def sizes(found, window="all"):
    return {size["group"]: size["rows"] for size in found["sizes"] if size["window"] == window}


def test_missing_groups_are_unknown(report):
    found = report("unknown", {"score": [0.5] * 6, "group": ["a", "a", "b", None, float("nan"), ""]})
    assert sizes(found) == {"a": 2, "b": 1, None: 3}


def test_a_group_without_negative_labels_has_no_fpr_gap(report):
    found = report("one-label", {"score": [0.9] * 400, "group": list("aabb") * 100, "label": [0, 1, 1, 1] * 100})
    assert gap_of(found, "fpr")["value"] is None
    assert gap_of(found, "fpr")["reason"]
    assert gap_of(found, "tpr")["value"] == gap_of(found)["value"] == 0


def test_no_positive_decision_gives_no_ratio_and_no_alert(report):
    found = report("zeros", {"score": [0.0] * 1000, "group": list("ab") * 500})
    assert (gap_of(found)["value"], gap_of(found, "disparate_impact")["value"], found["alerts"]) == (0, None, [])


def test_a_group_of_one_is_listed_and_raises_nothing(report):
    found = report("tiny", {"score": [0.1] * 600 + [0.9], "group": [*"ab" * 300, "c"]})
    assert (gap_of(found)["value"], gap_of(found)["lacking_support"], found["alerts"]) == (0, ["c"], [])


def test_a_stray_label_is_counted_and_named(report):
    found = report("words", {"score": [0.9] * 5, "group": ["a"] * 5, "label": ["maybe", *["<=50K", ">50K"] * 2]})
    (problem,) = found["problems"]
    assert (found["rows"]["labelled"], problem["rows"]) == (4, 1)
    assert "'maybe'" in problem["first"]


def test_ambiguous_dates_are_refused(report):
    with pytest.raises(fairwatch.InputError, match=r"'time' is ambiguous.*time_format"):
        report("ambiguous", {"score": [0.5] * 2, "group": ["a"] * 2, "time": ["01/09/2018", "02/09/2018"]})


def test_a_wrong_date_leaves_the_window_whole(report):
    times = ["2026-01-01T00:10:00Z"] * 202
    times[50], times[100] = "2099-01-01T00:00:00Z", "1970-01-01T00:00:00Z"
    found = report("dates", {"score": [0.5] * 202, "group": ["a"] * 202, "time": times})
    assert (sizes(found, "1h")["a"], found["as_of"]) == (200, times[0])


def test_postcodes_are_capped_and_the_user_is_told(report):
    codes = [f"P{index}" for index in range(50_000)]
    found = report("postcodes", {"score": [0.5] * len(codes), "postcode": codes, "work_postcode": codes})
    assert (len(sizes(found)), sum(sizes(found).values())) == (51, 50_000)
    assert any("'postcode' has more than 50 values" in notice for notice in found["notices"])
    assert len(json.dumps(found)) < 200_000


def test_models_with_the_same_ids_do_not_mix(report):
    rows = {"score": [0.6, 0.4] * 50, "group": list("ab") * 50}
    assert [gap_of(report(model, rows))["value"] for model in ("lenient", "strict")] == [1, 0]


def test_a_featureless_blob_has_no_groups(report):
    x, y, score = *np.random.default_rng(0).normal(size=(2, 700)), np.linspace(0, 1, 700)
    gap = gap_of(report("blob", {"score": score, "x": x, "y": y}))
    assert gap["value"] is None
    assert "no separable groups" in gap["reason"]
