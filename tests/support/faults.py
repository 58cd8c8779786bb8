"""A log whose scores follow its features, with a fault that hits group `b` part-way."""

import numpy as np
import polars as pl
from scipy.special import expit

from tests.support.logs import make_log, report_on

ROWS, FAULT_ROW = 16_000, 11_000
SETTINGS = {"baseline": {"first": "45m"}, "windows": ["1h"], "features": ["income", "debt", "job", "decoy", "x0"]}


def faulty_log(*faults, rows=ROWS, at=FAULT_ROW, seed=0):
    log, random = make_log(rows, sampled=0.2, seed=seed), np.random.default_rng(seed + 1)
    hit = (log["group"] == "b").to_numpy() & (np.arange(rows) >= at)
    income, debt, decoy = random.normal(size=(3, rows))
    temporary = random.random(rows) < np.where(hit & ("mix" in faults), 0.8, 0.2)

    def chance(income):
        return expit(1.5 * income - debt - 2 * temporary + 0.4)

    label = random.random(rows) < chance(income)
    income = income - hit * (1.2 * ("shift" in faults) + 30 * ("far" in faults))
    lost = hit & ("null" in faults)
    score = chance(np.where(lost, -1.5, income)) ** np.where(hit & ("model" in faults), 2.5, 1)
    return log.with_columns(
        income=pl.Series(np.where(lost, np.nan, income), nan_to_null=True),
        debt=debt,
        job=np.where(temporary, "temporary", "permanent"),
        decoy=decoy + 0.5 * debt + 9 * hit * ("decoy" in faults),
        score=score,
        label=1 * (label | (hit & ("labels" in faults) & (random.random(rows) < 0.5))),
    )


def snapshots_of(log, *arguments, **model):
    """Oldest first."""
    return report_on(log, *arguments, **SETTINGS | model)["snapshots"][::-1]


def top_cause(snapshot):
    return snapshot["causes"][0]["kind"], snapshot["causes"][0]["feature"]


def page_of(snapshots):
    return next(snapshot for snapshot in snapshots if snapshot["severity"] == "page")
