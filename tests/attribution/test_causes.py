import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks import attribution
from fairwatch.attribution.snapshot import take_snapshot
from fairwatch.common.times import MINUTE, SECOND, parse_instant
from fairwatch.engine.cases import Question, asked_case
from fairwatch.replay.run import replay
from tests.support.faults import FAULT_ROW, ROWS, SETTINGS, faulty_log, page_of, snapshots_of, top_cause
from tests.support.logs import LATENT, OBSERVED, PROXY, REGION, SAMPLED, START, make_log, model_for, report_on

FAULT_TIME = (START + FAULT_ROW * 60 // 200) * SECOND
INCOME, MODEL, LABELS = ("features", "income"), ("model", None), ("labels", None)


@pytest.mark.parametrize(
    ("fault", "cause", "metrics"),
    [
        ("shift", INCOME, {"demographic_parity", "tpr", "fpr", "calibration"}),
        ("far", INCOME, {"demographic_parity", "tpr", "calibration"}),
        ("null", INCOME, {"demographic_parity", "tpr", "calibration"}),
        ("model", MODEL, {"demographic_parity", "tpr", "calibration"}),
        ("mix", ("population", "job"), {"demographic_parity"}),
        ("labels", LABELS, {"tpr", "calibration"}),
    ],
)
def test_every_metric_names_the_fault_and_not_the_decoy(fault, cause, metrics):
    snapshots = [own for own in snapshots_of(faulty_log(fault, "decoy")) if own["metric"] in metrics]
    assert {own["metric"] for own in snapshots} == metrics
    assert {top_cause(own) for own in snapshots} == {cause}
    for snapshot in snapshots:
        assert "decoy" not in [own["feature"] for own in snapshot["causes"]]
        assert snapshot["harmless"][0]["feature"] == "decoy"
        assert snapshot["causes"][0]["missing"] == (fault == "null")
        parts = [*snapshot["causes"], snapshot["unexplained"]]
        assert sum(own["effect"] for own in parts) == pytest.approx(snapshot["after"] - snapshot["before"])
        assert sum(own["share"] for own in parts) == pytest.approx(1)


def test_two_causes_get_about_their_true_effects():
    def gap(*faults):
        log = faulty_log(*faults, rows=200_000, at=0)
        return -np.diff([(log.filter(group=group)["score"] >= 0.5).mean() for group in "ab"])[0]

    none, shift, model, both = gap(), gap("shift"), gap("model"), gap("shift", "model")
    snapshots = snapshots_of(faulty_log("shift", "model"))
    causes = {
        own["kind"]: own for own in [own for own in snapshots if own["metric"] == "demographic_parity"][-1]["causes"]
    }
    # The two interact, so each one's true effect is anywhere between what it does alone and what it adds to the other.
    assert causes["features"]["lower"] < shift - none and causes["features"]["upper"] > both - model
    assert causes["model"]["lower"] < model - none and causes["model"]["upper"] > both - shift
    assert all(own["upper"] - own["lower"] < 0.2 for own in causes.values())


@pytest.mark.parametrize("attributes", [SAMPLED, PROXY, LATENT], ids=["sampled", "proxy", "latent"])
@pytest.mark.parametrize(("fault", "cause"), [("shift", INCOME), ("model", MODEL)])
def test_weaker_evidence_finds_the_cause_too(attributes, fault, cause):
    snapshots = snapshots_of(faulty_log(fault), attributes)
    assert top_cause(page_of(snapshots)) == cause
    if attributes is LATENT:
        shift = next(own for own in snapshots if own["rule"] == "shift")
        assert top_cause(shift) == cause and shift["after"] < shift["before"] and shift["health"]["separation"] > 2


def test_an_intersection_is_explained_and_the_worst_cells_are_listed():
    log = faulty_log().with_columns(
        score=pl.when((pl.col("id") >= FAULT_ROW) & (pl.col("group") == "b") & (pl.col("region") == "east"))
        .then(pl.col("score") / 3)
        .otherwise("score")
    )
    snapshots = snapshots_of(log, OBSERVED | REGION)
    crossed = next(own for own in snapshots if own["metric"] == "intersectional")
    assert (crossed["groups"], top_cause(crossed)) == (["b*east"], MODEL)
    assert crossed["worst_cells"][0]["group"] == "b*east"


def test_decisions_alone_are_enough():
    log = faulty_log("shift").with_columns(decision=pl.col("score") >= 0.5).drop("score", "label")
    assert top_cause(page_of(snapshots_of(log))) == INCOME


def test_with_no_features_the_model_is_named_with_a_caveat():
    page = page_of(snapshots_of(faulty_log("shift"), features=[]))
    assert top_cause(page) == MODEL and "no features are logged" in page["headline"]


def test_a_regression_is_explained():
    log = faulty_log("shift").with_columns(score=100 + 20 * pl.col("income") - 5 * pl.col("debt")).drop("label")
    assert top_cause(page_of(snapshots_of(log, task="regression"))) == INCOME


def test_a_gap_that_was_always_there_gets_no_cause():
    report = report_on(make_log(8000, gap=0.25), baseline={"first": "20m"})
    assert report["alerts"] and all(alert["causes"] == [] for alert in report["alerts"])
    assert {own["next_step"]["action"] for own in report["snapshots"]} == {"constrain"}


def test_a_change_during_the_baseline_is_compared_with_what_came_before_it():
    snapshots = snapshots_of(faulty_log("far"), baseline={"first": "7d"})
    assert top_cause(next(own for own in snapshots if own["metric"] == "demographic_parity")) == INCOME


def test_a_baseline_file_gives_the_baseline_rows(tmp_path):
    faulty_log(seed=5).write_parquet(tmp_path / "reference.parquet")
    snapshots = snapshots_of(faulty_log("shift", rows=4000, at=0), baseline={"file": tmp_path / "reference.parquet"})
    assert top_cause(page_of(snapshots)) == INCOME


def test_labels_that_mature_late_are_explained_by_the_rows_of_their_time():
    page = page_of(snapshots_of(faulty_log("labels", rows=60_000), labels={"mature_after": "3h"}))
    assert top_cause(page) == LABELS and abs(parse_instant(page["onset"]) - FAULT_TIME) <= 5 * MINUTE


def test_the_onset_and_the_release_at_that_time_are_found():
    version = np.select([np.arange(ROWS) < 3000, np.arange(ROWS) < FAULT_ROW], ["v1", "v2"], "v3")
    snapshots = snapshots_of(faulty_log("model").with_columns(version=version), columns={"version": "version"})
    for snapshot in (page_of(snapshots), next(own for own in snapshots if own["severity"] == "warning")):
        change = snapshot["version_change"]
        assert abs(parse_instant(snapshot["onset"]) - FAULT_TIME) <= 3 * MINUTE
        assert (change["from"], change["to"], parse_instant(change["time"])) == ("v2", "v3", FAULT_TIME)
        assert "Roll back to version v2" in snapshot["next_step"]["text"]


def test_the_harmed_subgroup_is_found_and_rare_values_stay_out():
    harmed = (pl.col("id") >= FAULT_ROW) & (pl.col("group") == "b") & (pl.col("debt") < 0)
    log = faulty_log().with_columns(score=pl.col("score") * (1 - 0.9 * harmed), email=pl.format("user{}@x", "id"))
    snapshots = snapshots_of(log, features=[*SETTINGS["features"], "email"])
    found = page_of(snapshots)["subgroup"]
    assert "group is b" in found["description"] and "debt under" in found["description"]
    assert found["after"] < found["before"] - 0.3
    assert "@x" not in json.dumps(snapshots, allow_nan=False)


def test_segments_that_changed_their_meaning_name_the_column_that_moved():
    split = pl.col("x0") + 9 * (pl.col("id") >= FAULT_ROW) * (pl.col("debt") > 0)
    snapshots = snapshots_of(faulty_log(rows=30_000).with_columns(x0=split), LATENT)
    changed = next(own for own in snapshots if own["rule"] == "groups_changed")
    assert "x0 rose" in changed["headline"] and changed["causes"] == []


def test_one_feature_among_300_is_found():
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 300)))
    log = faulty_log("shift").select("id", "time", "group", "score", "income", "debt", "job").hstack(noise)
    assert top_cause(page_of(snapshots_of(log, features=None))) == INCOME


def test_odd_features_do_no_harm():
    odd = {"huge": pl.col("debt") * 1e300, "constant": 1, "late": pl.when(pl.col("id") > FAULT_ROW).then(pl.lit("x"))}
    snapshots = snapshots_of(faulty_log("shift").with_columns(**odd), features=["income", "debt", "job", *odd])
    assert top_cause(page_of(snapshots)) == INCOME


def test_the_quick_study_beats_ranking_by_drift():
    faults = ["shift + decoy", "null", "shift + model"]
    tried = [
        *attribution.study("Adult", "observed", faults, 1, 0),
        *attribution.study("synthetic", "latent", faults, 1, 0),
    ]
    outcomes = [outcome for outcome in tried if outcome]
    assert len(outcomes) == 6
    assert np.mean([own.kind_right and own.feature_right for own in outcomes]) >= 0.8
    assert not any(own.drift_right for own in outcomes if own.fault == "shift + decoy")


@pytest.mark.parametrize("attributes", [OBSERVED, LATENT], ids=["observed", "latent"])
def test_a_shift_for_everyone_in_an_input_that_counts_for_one_group_is_not_blamed_on_the_model(attributes):
    log = faulty_log().with_columns(debt=pl.col("debt") + 1.5 * (pl.col("id") >= FAULT_ROW))
    index = pl.col("income") - 1.5 * pl.col("debt") * (pl.col("group") == "b")
    page = page_of(snapshots_of(log.with_columns(score=1 / (1 + (-index).exp())).drop("label"), attributes))
    assert [(own["kind"], own["feature"]) for own in page["causes"]] == [("features", "debt")]


@pytest.mark.parametrize(("faults", "causes"), [(["shift"], ["features"]), ([], [])])
def test_a_doubtful_change_counts_only_if_it_has_a_sure_cause(faults, causes):
    case = asked_case(replay("m", model_for(**SETTINGS), [faulty_log(*faults)]).monitor, Question(), "demand", "d")
    snapshot = take_snapshot(replace(case, changed=False, suggestive=True))
    assert ([own["kind"] for own in snapshot["causes"]], snapshot["changed"]) == (causes, bool(causes))
