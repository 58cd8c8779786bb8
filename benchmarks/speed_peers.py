"""The mixture fit and the intervals, beside the libraries that users would otherwise call."""

import warnings
from functools import partial

import numpy as np
from fairlearn import metrics
from sklearn.mixture import GaussianMixture
from stepmix import StepMix

import fairwatch
from benchmarks.meter import cpu_seconds
from benchmarks.workload import make_rows

NUMBERS, CATEGORIES = [f"x{index}" for index in range(6)], ["c0", "c1", "c2", "c3"]
# In nats a row. Each side runs at the loosest tolerance that ends this near the best likelihood found.
_SAME_LIKELIHOOD = 1e-3
_TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5)
_RESAMPLES, _RESAMPLES_RUN = 1000, 20


def seconds_to_likelihood(make, data, target):
    for tolerance in _TOLERANCES:
        model = make(tolerance)
        spent = cpu_seconds(partial(model.fit, data))
        if model.score(data) >= target - _SAME_LIKELIHOOD:
            return spent
    return np.inf


def fit_ratio(ours, our_data, theirs, their_data):
    target = max(ours(1e-6).fit(our_data).score(our_data), theirs(1e-5).fit(their_data).score(their_data))
    return seconds_to_likelihood(theirs, their_data, target) / seconds_to_likelihood(ours, our_data, target)


def fits(rows):
    warnings.simplefilter("ignore")
    frame = make_rows(rows, groups=4).select(*NUMBERS, *CATEGORIES).to_pandas()
    gaussian = fit_ratio(
        lambda tolerance: fairwatch.GroupMixture(4, covariance="full", tol=tolerance),
        frame[NUMBERS],
        lambda tolerance: GaussianMixture(4, tol=tolerance, random_state=0),
        frame[NUMBERS],
    )
    yield "Gaussian fit, against scikit-learn", f"{gaussian:.1f} x", "3 x"
    frame = frame[: rows // 2]
    blocks = {"x": {"model": "gaussian_diag", "n_columns": 6}, "c": {"model": "categorical", "n_columns": 4}}
    mixed = fit_ratio(
        lambda tolerance: fairwatch.GroupMixture(4, covariance="diagonal", tol=tolerance),
        frame.astype(dict.fromkeys(CATEGORIES, "category")),
        lambda tolerance: StepMix(4, measurement=blocks, abs_tol=tolerance, random_state=0, progress_bar=0),
        frame.assign(**{name: frame[name].factorize()[0] for name in CATEGORIES}),
    )
    yield "mixed fit, against StepMix", f"{mixed:.1f} x", "3 x"


def intervals(rows):
    """Fairlearn's cost is linear in the resamples, so a few are run and scaled to the usual thousand."""
    log = make_rows(rows).select("score", "label", "c1")
    rates = {name: getattr(metrics, name) for name in ("selection_rate", "true_positive_rate", "false_positive_rate")}
    inputs = {"y_true": log["label"].to_numpy(), "y_pred": (log["score"] >= 0.5).to_numpy().astype(int)}
    frame = partial(metrics.MetricFrame, metrics=rates, sensitive_features=log["c1"].to_numpy(), **inputs)
    once = cpu_seconds(frame)
    resampled = cpu_seconds(partial(frame, n_boot=_RESAMPLES_RUN, ci_quantiles=[0.025, 0.975], random_state=0))
    theirs = once + (resampled - once) * _RESAMPLES / _RESAMPLES_RUN
    ours = cpu_seconds(lambda: fairwatch.report({"models": {"m": {"attributes": {"c1": {"column": "c1"}}}}}, log), 3)
    yield (
        f"all gaps with intervals, against Fairlearn's bootstrap of {_RESAMPLES:,}",
        f"{theirs / ours:,.0f} x",
        "1,000 x",
    )
