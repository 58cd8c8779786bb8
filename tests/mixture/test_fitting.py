import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.mixture import GaussianMixture
from stepmix import StepMix

from fairwatch import GroupMixture, InputError
from fairwatch.demo.adult import load_adult


def blobs(rows=3000, groups=3, apart=3.0, share=None):
    random = np.random.default_rng(0)
    truth = random.choice(groups, rows, p=share)
    slant = np.array([[1, 0.5, 0], [0, 1, 0.3], [0, 0, 1.5]])
    return pd.DataFrame(random.normal(size=(rows, 3)) @ slant + apart * truth[:, None], columns=list("abc")), truth


def with_categories(frame, truth, columns=3):
    random = np.random.default_rng(1)
    noisy = (
        np.where(random.random(len(truth)) < 0.7, truth, random.integers(3, size=len(truth))) for _ in range(columns)
    )
    return frame.assign(**{f"k{index}": codes.astype(str) for index, codes in enumerate(noisy)})


@pytest.mark.parametrize(("ours", "theirs"), [("full", "full"), ("diagonal", "diag"), ("spherical", "spherical")])
def test_the_gaussian_fit_matches_scikit_learn(ours, theirs):
    frame, _ = blobs()
    peer = GaussianMixture(3, covariance_type=theirs, tol=1e-6, n_init=2, random_state=0).fit(frame)
    mixture = GroupMixture(3, covariance=ours).fit(frame)
    assert mixture.score(frame) == pytest.approx(peer.score(frame), abs=1e-3)
    assert mixture.bic(frame) == pytest.approx(peer.bic(frame), abs=5)


@pytest.mark.parametrize("numeric", [["a", "b"], []])
def test_the_mixed_and_categorical_fits_match_stepmix(numeric):
    frame, truth = blobs(apart=1.0)
    frame = with_categories(frame[numeric], truth)
    blocks = {"words": {"model": "categorical", "n_columns": 3}}
    blocks = {"numbers": {"model": "gaussian_diag", "n_columns": 2}} | blocks if numeric else blocks
    peer = StepMix(3, measurement=blocks, n_init=2, abs_tol=1e-6, random_state=0, progress_bar=0).fit(
        frame.astype(float)
    )
    ours = GroupMixture(3, covariance="diagonal").fit(frame)
    assert ours.score(frame) == pytest.approx(peer.score(frame.astype(float)), abs=2e-3)


def test_missing_values_are_marginalised_exactly():
    frame, _ = blobs(groups=1)
    mixture = GroupMixture(1, covariance="full").fit(frame)
    known = frame[["a", "c"]]
    expected = multivariate_normal(known.mean(), known.cov(ddof=0)).logpdf(known)
    assert mixture.score_samples(frame.assign(b=np.nan)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_a_fit_with_many_missing_values_finds_the_true_means(covariance):
    frame, truth = blobs(groups=2, apart=5)
    holes = with_categories(frame, truth, 1).mask(np.random.default_rng(2).random((len(frame), 4)) < 0.3)
    mixture = GroupMixture(2, covariance=covariance).fit(holes)
    assert np.sort(mixture.means_, axis=0) == pytest.approx(np.array([[0] * 3, [5] * 3]), abs=0.2)
    assert mixture.predict_proba(holes.head(1).mask(np.ones((1, 4), bool)))[0] == pytest.approx(mixture.weights_)


def test_an_unseen_category_favours_no_group():
    frame, truth = blobs(apart=1.0)
    frame = with_categories(frame, truth)
    mixture = GroupMixture(3).fit(frame)
    unseen, absent = (mixture.predict_proba(frame.assign(k0=value)) for value in ("new", None))
    assert unseen == pytest.approx(absent, abs=1e-4)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda frame: frame * [1e9, 1e-9, 1] + [1e12, 0, 0],
        lambda frame: frame.assign(a=np.where(np.arange(len(frame)) % 300 == 0, 1e9, frame.a)),
        lambda frame: frame.assign(flag=np.arange(len(frame)) % 2, constant=7.0, twin=frame.a),
        lambda frame: frame.assign(gain=np.where(np.arange(len(frame)) % 12 == 0, np.exp(frame.c % 1 * 9), 0)),
        lambda frame: frame.round(),
        lambda frame: frame.assign(b=np.where(np.arange(len(frame)) % 50 == 0, np.inf, frame.b)),
    ],
    ids=["scale", "outliers", "degenerate columns", "zero-inflated", "integers", "infinities"],
)
def test_awkward_columns_do_not_hide_clear_groups(spoil):
    frame, truth = blobs(groups=2, apart=7)
    assert adjusted_rand_score(truth, GroupMixture(2).fit(spoil(frame)).predict(spoil(frame))) > 0.95


@pytest.mark.parametrize("groups", [1, 2, 4])
def test_bic_finds_the_number_of_groups(groups):
    assert GroupMixture().fit(blobs(groups=groups, apart=5)[0]).n_groups_ == groups


def test_a_prior_on_shares_keeps_a_rare_group_rare():
    frame, _ = blobs(groups=2, apart=0.8, share=[0.95, 0.05])
    assert GroupMixture(shares=[0.95, 0.05]).fit(frame).weights_ == pytest.approx([0.95, 0.05], abs=0.01)


def test_online_em_ends_within_one_percent_of_the_batch_likelihood():
    frame, truth = blobs(20_000, apart=1.5)
    frame, online = with_categories(frame, truth, 1), GroupMixture(3, warm_up=200)
    for start in range(0, len(frame), 700):
        online.partial_fit(frame[start : start + 700])
    assert online.score(frame) == pytest.approx(GroupMixture(3).fit(frame).score(frame), rel=0.01)


def test_online_em_follows_a_slow_drift_and_keeps_the_groups_identity():
    frame, truth = blobs(60_000, groups=2, apart=4)
    frame = frame.add(np.linspace(0, 6, len(frame)), axis=0)
    mixture = GroupMixture(2).fit(frame[:2000])
    first = mixture.predict(frame[:2000])[truth[:2000] == 0].mean().round()
    mixture.partial_fit(frame[2000:])
    assert np.mean((mixture.predict(frame[-2000:]) == first) == (truth[-2000:] == 0)) > 0.9


def test_it_tells_the_sexes_apart_on_adult():
    adult = load_adult().to_pandas()
    proxies = adult[["age", "relationship", "marital_status"]]
    auc = roc_auc_score(adult.sex == "Male", clone(GroupMixture(2)).fit(proxies).predict_proba(proxies)[:, 0])
    assert max(auc, 1 - auc) >= 0.77


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="'b'"):
        GroupMixture(2).fit(blobs()[0]).predict_proba(blobs()[0].drop(columns="b"))
