import numpy as np
import polars as pl
import pytest
from fairlearn.metrics import demographic_parity_difference
from sklearn.metrics import roc_auc_score

from fairwatch import InputError
from fairwatch.retrain.card import model_card
from tests.support.loans import BLIND, loans, searched
from tests.support.logs import OBSERVED, PROXIES, PROXY, REGION, SAMPLED

LOG, FRESH = loans(6000), loans(8000, seed=1)
LATENT = {"segment": {"infer": PROXIES | {"groups": 2, "warm_up": 1000}}}
QUICK = {"methods": ["penalised"]}


def true_gap(model, among=True):
    decisions, in_a = model.predict(FRESH), (FRESH["group"] == "a").to_numpy()
    return abs(decisions[among & in_a].mean() - decisions[among & ~in_a].mean())


def named(result, name):
    return next(each for each in result["candidates"] if each["name"] == name)


@pytest.fixture(scope="module")
def default():
    return searched(LOG, OBSERVED | REGION)


def test_the_chosen_model_is_within_its_limits_on_fresh_rows(default):
    result = default.result
    assert result["live"]["gap"] > 0.2
    assert true_gap(default.models[result["chosen"]]) < 0.1
    assert named(result, result["chosen"])["auc"] >= result["live"]["auc"] - 0.03


def test_the_figures_are_those_of_the_newest_fifth(default):
    held_out = LOG[4800:]
    for name in (default.result["chosen"], "trees-residualized-100", "logistic-adversarial-4-live-rate"):
        model, figures = default.models[name], named(default.result, name)
        decisions, labels = model.predict(held_out), held_out["label"].to_numpy()
        gap = demographic_parity_difference(labels, decisions, sensitive_features=held_out["group"].to_list())
        assert figures["gap"] == pytest.approx(gap)
        assert figures["accuracy"] == pytest.approx((decisions == labels).mean())
        assert figures["auc"] == pytest.approx(roc_auc_score(labels, model.predict_proba(held_out)[:, 1]))


def test_a_gap_bought_with_another_shows(default):
    comparison = default.result["comparison"]
    changes = {(gap["attribute"], gap["metric"]): gap["change"] for gap in comparison["gaps"]}
    assert comparison["same_rate"]["positive_rate"] == pytest.approx(default.result["live"]["positive_rate"], abs=0.002)
    assert changes["group", "demographic_parity"] == changes["group", "disparate_impact"] == "better"
    assert "group predictive_parity" in comparison["worse"]
    assert ("group*region", "intersectional") in changes


def test_by_default_only_the_residualizer_uses_groups_to_decide(default):
    uses = {each["method"]: each["groups_at_decision"] for each in default.result["candidates"]}
    assert uses.pop("residualized") == "inferred"
    assert uses == dict.fromkeys(
        ["unconstrained", "reweighed", "resampled", "dropped", "penalised", "adversarial"], "no"
    )


def test_a_listed_attribute_is_no_feature_unless_group_aware():
    result = searched(LOG, OBSERVED, {"methods": []}, features=["income", "group"]).result
    assert result["features"] == ["income"]
    assert any("Left out" in notice for notice in result["notices"])


def test_group_aware_candidates_read_the_logged_group():
    methods = ["group_thresholds", "equalized_odds", "group_models"]
    found = searched(
        LOG, OBSERVED, {"group_aware": True, "methods": methods, "max_loss": 0.06}, features=["income", "debt"]
    )
    model, swapped = found.models[found.result["chosen"]], FRESH.with_columns(pl.col("group").reverse())
    assert named(found.result, found.result["chosen"])["groups_at_decision"] == "stated"
    assert true_gap(model) < 0.1
    assert (model.predict(swapped) != model.predict(FRESH)).mean() > 0.02
    odds, plain = (
        true_gap(found.models[name], FRESH["label"].to_numpy() == 1) for name in ("trees-equalized-odds-100", "trees")
    )
    assert odds < plain / 2
    assert named(found.result, "trees-group-models")["auc"] > 0.8


@pytest.mark.parametrize(
    ("attributes", "evidence"), [(LATENT | SAMPLED, "sampled"), (PROXY, "proxy"), (LATENT, "latent")]
)
def test_weaker_evidence_narrows_the_true_gap_and_is_named(attributes, evidence):
    found = searched(LOG.drop("group"), attributes, {"methods": ["reweighed"], "max_loss": 0.06}, features=BLIND)
    assert {each["evidence"] for each in found.result["candidates"]} == {evidence}
    assert true_gap(found.models[found.result["chosen"]]) < 0.12
    assert ("true gap is unverified" in model_card(found.result | {"version": "1"})) == (evidence == "latent")


def test_held_out_rows_play_no_part_in_fitting_or_choosing():
    newest = pl.col("id") >= 4800
    spoilt = LOG.with_columns(
        label=pl.when(newest).then(1 - pl.col("label")).otherwise("label"), x0=pl.col("x0") + 9 * newest
    )
    one, other = (searched(log, LATENT, QUICK | {"max_loss": 0.06}, features=BLIND) for log in (LOG, spoilt.reverse()))
    assert one.result["groups"] == other.result["groups"]
    name = one.result["chosen"]
    assert other.models[name].predict_proba(FRESH) == pytest.approx(one.models[name].predict_proba(FRESH))
    assert other.result["chosen"] is None
    assert f"{name} was best, but fails" in other.result["reason"]


def test_deciding_alike_for_everyone_is_no_solution():
    log = LOG.with_columns(label=(pl.col("label") == 1) | (pl.col("debt") < 1.3), score=pl.col("score") ** 0.05)
    result = searched(
        log.with_columns(decision=pl.col("score") > 0.86),
        OBSERVED,
        QUICK | {"objective": "accuracy", "max_gap": 1e-9, "max_loss": 0.2},
        features=["x0"],
    ).result
    trivial = named(result, "logistic")
    assert (trivial["positive_rate"], trivial["gap"]) == (1, 0)
    assert "max_rate_change" in trivial["fails_when_choosing"]
    assert result["chosen"] is None
    assert "no candidate qualifies" in result["reason"]


def test_labels_for_approved_cases_only_scope_the_result():
    log = LOG.with_columns(pl.when(pl.col("score") >= 0.5).then("label").alias("label"))
    result = searched(log, OBSERVED, QUICK).result
    assert result["scope"] == "approved"
    assert sum(part["count"] for part in result["rows"].values()) == log["label"].count()
    assert "approved cases alone" in model_card(result | {"version": "1"})


def test_a_log_with_no_scores_times_or_ids_counts_its_loss_from_a_plain_model():
    log = LOG.with_columns(decision=pl.col("score") >= 0.5).drop("score", "time", "id")
    result = searched(log, OBSERVED, QUICK).result
    assert result["loss_from"] in ("trees", "logistic")
    assert result["rows"]["held_out"] == {"count": 1200, "from": None, "until": None}


def test_duplicates_and_young_labels_are_left_out():
    result = searched(pl.concat([LOG, LOG[:500]]), OBSERVED, {"methods": []}, labels={"mature_after": "5m"}).result
    assert sum(part["count"] for part in result["rows"].values()) == 5000


@pytest.mark.parametrize("select", ["auto", "l1"])
def test_wide_data_is_narrowed_first(select):
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(1500, 60)))
    result = searched(LOG[:1500].hstack(noise), OBSERVED, {"methods": [], "select": select}).result
    assert {"income", "debt"} <= set(result["features"])
    assert len(result["features"]) < 15


@pytest.mark.parametrize(
    ("log", "attributes", "model", "cause"),
    [
        (LOG.drop("label"), OBSERVED, {}, "too few labels. 0 rows"),
        (LOG, OBSERVED, {"labels": {"mature_after": "90d"}}, "6,000 more are younger"),
        (LOG.with_columns(label=1), OBSERVED, {}, "one class only"),
        (LOG.with_columns(label=pl.col("label") * (pl.col("id") < 4800)), OBSERVED, {}, "newest 1,200 rows have 0"),
        (LOG.select("score", "label", "group"), OBSERVED, {}, "no feature"),
        (LOG.with_columns(group=pl.lit("a")), OBSERVED, {}, "fewer than two groups"),
        (LOG, {"segment": {"infer": {"numeric": ["debt"], "groups": 2, "warm_up": 1000}}}, {}, "no separable groups"),
        (LOG, OBSERVED, {"task": "regression"}, "FairRegressor"),
    ],
)
def test_unusable_rows_are_refused_with_the_cause(log, attributes, model, cause):
    with pytest.raises(InputError, match=cause):
        searched(log, attributes, **model)


def test_the_card_draws_both_limits_and_says_how_the_candidate_was_made(default):
    card = model_card(default.result | {"version": "1"})
    assert ">max_gap</text>" in card and ">max_loss</text>" in card
    assert f"AUC of at least {default.result['live']['auc'] - 0.03:.3f}" in card
    assert "How it was made" in card


def test_the_card_keeps_names_as_text():
    log = LOG.rename({"debt": "<script>x</script>"}).with_columns(pl.col("group").replace("a", "<img src=x>"))
    card = model_card(searched(log, OBSERVED, {"methods": []}).result | {"version": "1", "notices": ["see `<img>`"]})
    assert "see <code>&lt;img&gt;</code>" in card
    assert "<script" not in card and "<img" not in card
    assert "&lt;img src=x&gt;" in card
