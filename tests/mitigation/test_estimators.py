import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from scipy.optimize import approx_fprime
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fairwatch import FairClassifier, FairRegressor, GroupMixture, InputError, Residualizer
from fairwatch.mitigation.adversarial import AdversarialClassifier


def people(rows=4000, separation=4.0):
    random = np.random.default_rng(0)
    group = random.random(rows) < 0.5
    table = pd.DataFrame({"related": separation * group + random.normal(size=rows), "other": random.normal(size=rows)})
    outcome = (table["related"] + 2 * table["other"] + random.normal(size=rows)).to_numpy()
    return table, outcome, group


@pytest.mark.parametrize("kind", [Residualizer, FairClassifier, FairRegressor])
def test_passes_the_scikit_learn_checks(kind):
    check_estimator(kind(groups=GroupMixture(2, n_init=1, max_iter=5)), on_skip=None)


@pytest.mark.parametrize("strength", [0.5, 1.0])
def test_residuals_lose_that_share_of_the_group_difference(strength):
    table, _, group = people(separation=8)
    residualizer = Residualizer(proxies=["related"], strength=strength).set_output(transform="pandas")
    out = residualizer.fit_transform(table)
    assert residualizer.related_ == ["related"]
    assert out["other"].equals(table["other"])
    assert out["related"][group].mean() - out["related"][~group].mean() == pytest.approx(8 * (1 - strength), abs=0.1)


def test_a_binary_feature_gets_the_logistic_residual():
    table, _, group = people(separation=1.5)
    table["flag"] = (np.random.default_rng(1).random(len(group)) < 0.05 + 0.9 * group).astype(float)
    residualizer = Residualizer(proxies=["related"], related=["flag"]).fit(table, sensitive_features=group)
    posterior = residualizer.groups_.predict_proba(table[["related"]])[:, :1]
    expected = table["flag"] - LogisticRegression(C=1e6).fit(posterior, table["flag"]).predict_proba(posterior)[:, 1]
    assert residualizer.transform(table)[:, 2] == pytest.approx(expected + table["flag"].mean(), abs=0.003)


def test_the_predicted_cost_is_the_formula_and_the_loss_that_follows():
    table, outcome, _ = people(separation=8)
    residualizer = Residualizer(proxies=["related"]).fit(table)
    cost, residuals = residualizer.predicted_cost(table, outcome), residualizer.transform(table)
    assert cost.cost == pytest.approx(16 / 22, abs=0.02)
    assert cost.after == pytest.approx(LinearRegression().fit(residuals, outcome).score(residuals, outcome), abs=0.02)


def test_frames_with_text_and_missing_values_go_through_a_pipeline():
    table, outcome, group = people(1000)
    table["job"] = pd.Series(np.where(group, "nurse", "smith")).mask(table["other"] > 1.5)
    table.loc[::50, "other"] = np.nan
    pipeline = make_pipeline(Residualizer(proxies=["related", "job"]), LogisticRegression()).fit(table, outcome > 2)
    assert list(pipeline[0].get_feature_names_out()) == ["related", "other", "job=nurse", "job=smith"]
    assert demographic_parity_difference(outcome > 2, pipeline.predict(table), sensitive_features=group) < 0.1
    assert FairClassifier(0).fit(table, outcome > 2).score(table.replace("nurse", "new"), outcome > 2) > 0.85


def test_without_a_penalty_they_are_the_ordinary_models():
    table, outcome, group = people()
    plain = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8)).fit(table, outcome > 2)
    fair = FairClassifier(0).fit(table, outcome > 2, group)
    assert fair.predict_proba(table) == pytest.approx(plain.predict_proba(table), abs=0.002)
    linear = FairRegressor(0, ridge=0).fit(table, outcome, group)
    assert linear.coef_ == pytest.approx(LinearRegression().fit(table, outcome).coef_, abs=0.002)


@pytest.mark.parametrize("kind", [FairClassifier, AdversarialClassifier])
@pytest.mark.parametrize(
    ("constraint", "gap"), [("parity", demographic_parity_difference), ("error_rates", equalized_odds_difference)]
)
def test_the_penalty_narrows_the_true_gap_without_the_attribute(kind, constraint, gap):
    table, outcome, group = people()
    models = [kind(penalty, constraint=constraint, proxies=["related"]) for penalty in (0, 10)]
    plain, fair = (
        gap(outcome > 2, each.fit(table, outcome > 2).predict(table), sensitive_features=group) for each in models
    )
    assert fair < plain / 3


def test_the_adversarys_gradient_is_that_of_its_penalty():
    random = np.random.default_rng(0)
    chances, membership = random.random(40), random.dirichlet([1, 1, 1], 40)
    unfairness = AdversarialClassifier(2)._unfairness(membership, [chances < 0.6, chances >= 0.6])
    assert unfairness(chances)[1] == pytest.approx(approx_fprime(chances, lambda at: unfairness(at)[0]), abs=1e-5)


def test_the_regressor_equalises_predictions_or_errors():
    table, outcome, group = people()

    def gap(values):
        return abs(values[group].mean() - values[~group].mean())

    assert gap(FairRegressor(2).fit(table, outcome, group).predict(table)) < 0.05 < 3 < gap(outcome)
    shifted = outcome + 4 * group
    plain, fair = (FairRegressor(penalty, constraint="error_rates").fit(table, shifted, group) for penalty in (0, 2))
    assert gap(fair.predict(table) - shifted) < 0.05 < 0.5 < gap(plain.predict(table) - shifted)


def test_bad_arguments_are_named():
    table, outcome, _ = people(300)
    with pytest.raises(InputError, match="no column 'agee'"):
        Residualizer(proxies=["agee"]).fit(table)
    with pytest.raises(InputError, match="one column for each group"):
        FairClassifier().fit(table, outcome > 2, sensitive_features=np.linspace(0, 1, 300))
