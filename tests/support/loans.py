"""A log to retrain on: the label follows income and debt, and income is higher in group `a`."""

import numpy as np
from scipy.special import expit

from fairwatch.decode.tally import Tally
from fairwatch.retrain.rows import logged_rows
from fairwatch.retrain.search import search
from tests.support.logs import make_log, model_for

BLIND = ["income", "debt", "x0", "x1", "x2"]


def loans(rows, seed=0):
    log, random = make_log(rows, separation=2.0, sampled=0.25, seed=seed), np.random.default_rng([seed, 1])
    income = random.normal(size=rows) + 1.0 * ((log["group"] == "a").to_numpy() - 0.5)
    debt = random.normal(size=rows)
    score = expit(1.5 * income - 1.5 * debt)
    return log.with_columns(income=income, debt=debt, score=score, label=(random.random(rows) < score).astype(int))


def searched(log, attributes, retrain=None, **model):
    """With no `features` given, the columns that would give the group away are dropped."""
    if "features" not in model:
        log = log.drop("known", "p_a", "p_b", strict=False)
    settings = model_for(attributes, retrain=retrain, **model)
    return search("m", settings, logged_rows(settings, [log], [], Tally()))
