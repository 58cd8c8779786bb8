"""Real data sets as prediction logs: held-out people, scored by a model that never saw the attribute."""

from functools import cache

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from benchmarks.workload import START
from fairwatch.demo.adult import POSITIVE, IncomeModel

ADULT_PROXIES = {"numeric": ["age"], "categorical": ["relationship", "marital_status"]}
COMPAS_PROXIES = {"numeric": ["decile_score", "age", "priors_count"], "categorical": ["sex"]}
_PER_MINUTE = 200


@cache
def adult_log():
    model = IncomeModel.train()
    people = model.held_out
    return people.with_columns(score=model.score(people), label=pl.col("income") == POSITIVE).drop("income", "fnlwgt")


def as_training_rows(people):
    """Adult's people with a label, and without what a model must not learn from."""
    return people.with_columns(label=pl.col("income") == POSITIVE).drop("income", "sex", "race", "fnlwgt")


def compas_people(folder):
    people = pl.read_csv(folder / "compas.csv").filter(pl.col("days_b_screening_arrest").abs() <= 30)
    return people.with_columns(black=pl.col("race") == "African-American", label=pl.col("two_year_recid"))


def compas_log(folder):
    people = compas_people(folder)
    features = people.select("age", "priors_count", "juv_fel_count", "juv_misd_count", pl.col("c_charge_degree") == "F")
    model = LogisticRegression(max_iter=500)
    scores = cross_val_predict(model, features.to_numpy(), people["label"].to_numpy(), method="predict_proba")
    return people.with_columns(score=scores[:, 1])


def timed(log):
    return log.with_columns(time=START + np.arange(log.height) * 60 / _PER_MINUTE)
