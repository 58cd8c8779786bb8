"""A day of made-up traffic from real people, with a fault part-way."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fairwatch.common.times import HOUR, MINUTE, now
from fairwatch.demo.adult import CATEGORICAL, NUMERIC, IncomeModel

HOURS, FAULT_HOUR, ROWS_PER_HOUR = 14, 11, 9000
KNOWN_SHARE = 0.05
FAULT = "an upstream bug logs education_num 4 too low for married applicants under 38"


@dataclass
class Traffic:
    predictions: list[pl.DataFrame]  # by hour
    labels: list[pl.DataFrame]
    fault_time: int


def make_traffic() -> Traffic:
    model, random, rows = IncomeModel.train(), np.random.default_rng(0), HOURS * ROWS_PER_HOUR
    start = now() // MINUTE * MINUTE - HOURS * HOUR
    harmed = (
        (pl.col("id") >= FAULT_HOUR * ROWS_PER_HOUR)
        & (pl.col("marital_status") == "Married-civ-spouse")
        & (pl.col("age") < 38)
    )
    people = model.held_out[random.integers(model.held_out.height, size=rows)].with_row_index("id")
    people = people.with_columns(education_num=pl.col("education_num") - 4 * harmed)
    predictions = people.select(
        "id",
        pl.Series("time", start + np.arange(rows) * HOUR // ROWS_PER_HOUR).cast(pl.Datetime("us", "UTC")),
        *NUMERIC,
        *CATEGORICAL,
        pl.Series("score", model.score(people).round(4)),
    )
    labels = people.select("id", label="income", sex=pl.when(pl.Series(random.random(rows) < KNOWN_SHARE)).then("sex"))
    return Traffic(
        list(predictions.iter_slices(ROWS_PER_HOUR)), list(labels.iter_slices(ROWS_PER_HOUR)), start + FAULT_HOUR * HOUR
    )
