"""A day of made-up traffic from real people, with a fault part-way."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fairwatch.common.times import HOUR, MINUTE, now
from fairwatch.demo.adult import CATEGORICAL, NUMERIC, IncomeModel

HOURS, FAULT_HOUR, ROWS_PER_HOUR = 14, 11, 9000
KNOWN_SHARE = 0.05
FAULT = (
    "a new form for young couples drops education_num, which the model server fills with 0. "
    "The form is also twice as slow for everyone, which is logged but harms nobody"
)


@dataclass
class Traffic:
    predictions: list[pl.DataFrame]  # by hour
    labels: list[pl.DataFrame]
    fault_time: int


def make_traffic() -> Traffic:
    model, random, rows = IncomeModel.train(), np.random.default_rng(0), HOURS * ROWS_PER_HOUR
    start = now() // MINUTE * MINUTE - HOURS * HOUR
    faulty = pl.col("id") >= FAULT_HOUR * ROWS_PER_HOUR
    harmed = faulty & (pl.col("marital_status") == "Married-civ-spouse") & (pl.col("age") < 42)
    people = model.held_out[random.integers(model.held_out.height, size=rows)].with_row_index("id")
    people = people.with_columns(education_num=pl.when(~harmed).then("education_num"))
    scores = model.score(people.with_columns(pl.col("education_num").fill_null(0)))
    predictions = people.select(
        "id",
        pl.Series("time", start + np.arange(rows) * HOUR // ROWS_PER_HOUR).cast(pl.Datetime("us", "UTC")),
        *NUMERIC,
        *CATEGORICAL,
        pl.Series("score", scores.round(4)),
        form_seconds=(pl.Series(random.gamma(9, 10, rows)) * (1 + faulty)).round(),
    )
    labels = people.select("id", label="income", sex=pl.when(pl.Series(random.random(rows) < KNOWN_SHARE)).then("sex"))
    return Traffic(
        list(predictions.iter_slices(ROWS_PER_HOUR)), list(labels.iter_slices(ROWS_PER_HOUR)), start + FAULT_HOUR * HOUR
    )
