import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, xlogy
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from fairwatch import InputError
from fairwatch.mitigation import semms
from fairwatch.mitigation.selection import L1Selector, SemmsSelector

both = pytest.mark.parametrize("selector", [SemmsSelector, L1Selector])
TRUE = {3: 1.0, 10: -1.0, 20: 0.8, 30: -1.2, 40: 0.9, 50: 1.5, 60: -0.8}


def sparse_problem(binary, rows=600, columns=200):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    signal = X[:, list(TRUE)] @ list(TRUE.values())
    y = random.random(rows) < expit(signal) if binary else signal + random.normal(size=rows)
    return X * random.uniform(0.01, 100, columns) + 50, y


@both
@pytest.mark.filterwarnings("ignore:No features were selected", "ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_the_estimator_checks(selector):
    check_estimator(selector())


@pytest.mark.parametrize("binary", [False, True])
def test_semms_finds_the_true_columns_and_their_signs(binary):
    signs = SemmsSelector().fit(*sparse_problem(binary)).signs_
    assert {column: signs[column] for column in np.flatnonzero(signs)} == {k: np.sign(v) for k, v in TRUE.items()}


@pytest.mark.parametrize("binary", [False, True])
def test_l1_keeps_the_true_columns_and_few_others(binary):
    kept = set(L1Selector().fit(*sparse_problem(binary)).get_support(indices=True))
    assert set(TRUE) <= kept and len(kept) <= 15


def test_semms_copes_with_more_columns_than_rows():
    selector = SemmsSelector().fit(*sparse_problem(False, rows=150, columns=2000))
    assert set(selector.get_support(indices=True)) == set(TRUE)


def test_gains_equal_the_change_in_the_full_likelihood():
    random = np.random.default_rng(1)
    z, y, signs = random.normal(size=(30, 6)), random.normal(size=30), np.array([1, 0, -1, 0, 1, 0])
    effects = semms.Effects(intercept=0.2, mean=0.5, spread=0.3, noise=0.8)

    def likelihood(signs):
        columns, counts = z * signs, np.bincount(signs + 1, minlength=3)
        normal = multivariate_normal(0.2 + 0.5 * columns.sum(1), 0.8 * np.eye(30) + 0.3 * columns @ columns.T)
        return normal.logpdf(y) + xlogy(counts, counts / 6).sum()

    expected = [[likelihood(np.where(np.arange(6) == k, sign, signs)) for sign in semms.SIGNS] for k in range(6)]
    found = semms.gains(semms.Products.of(z, y, signs, np.ones(30)), effects, signs)
    np.testing.assert_allclose(found, np.array(expected) - likelihood(signs), atol=1e-9)


def test_semms_names_the_correlates_that_it_kept_out():
    X, y = sparse_problem(False, columns=70)
    frame = pd.DataFrame(X).add_prefix("c").assign(twin=X[:, 3] + np.sin(np.arange(600)) * X[:, 3].std() * 0.7)
    selector = SemmsSelector().fit(frame, y)
    assert selector.correlates_["c3"] == ["twin"] and "twin" not in selector.get_feature_names_out()


@both
def test_constant_and_missing_values_and_text_labels_work_in_a_pipeline(selector):
    X, y = sparse_problem(True, columns=70)
    frame = pd.DataFrame(X).add_prefix("c").assign(constant=0.1, empty=np.nan)
    frame.loc[::3, "c0"] = np.nan
    labels = np.where(y, "yes", "no")
    pipeline = make_pipeline(selector(max_features=3), LogisticRegression(max_iter=1000)).fit(frame, labels)
    kept = pipeline[0].get_feature_names_out()
    assert len(kept) == 3 and set(kept) <= {f"c{column}" for column in TRUE}


@both
@pytest.mark.parametrize(("y", "cause"), [(["a"] * 6, "one class"), (list("abcabc"), "3 classes")])
def test_an_unusable_response_is_refused(selector, y, cause):
    with pytest.raises(InputError, match=cause):
        selector().fit(np.arange(12.0).reshape(6, 2), y)
