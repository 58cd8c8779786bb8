"""Duplicates and late labels, in Spark's own operators, by the rules of `engine.joins`."""

from pyspark.sql import DataFrame, Window, functions

from fairwatch.config.model import Model
from fairwatch.decode.batch import ARRIVAL, ID, LINE, TIME, late_columns
from fairwatch.spark.tables import col, spark_name

_BY_ID = "id"


def without_duplicates(rows: DataFrame) -> DataFrame:
    """The first row stays. With no time to tell them apart, a known id is a duplicate."""
    previous = functions.lag(col(ARRIVAL)).over(Window.partitionBy(col(ID)).orderBy(col(ARRIVAL), col(LINE)))
    repeats = previous.isNotNull() & (col(TIME).isNull() | (previous == col(TIME)))
    named = rows.where(col(ID).isNotNull()).withColumn("repeats", repeats).where("not repeats").drop("repeats")
    # Rows without an id would all go to one task.
    return named.unionByName(rows.where(col(ID).isNull()))


def latest_values(updates: DataFrame, model: Model) -> DataFrame:
    """One row for each id, with the last value that each column was given."""
    latest = (
        functions.max_by(col(name), functions.when(col(name).isNotNull(), col(LINE))).alias(_late(name))
        for name in late_columns(model)
    )
    return updates.groupBy(col(ID).alias(_BY_ID)).agg(*latest)


def with_values(rows: DataFrame, values: DataFrame, model: Model) -> DataFrame:
    """Each id's values go to its latest prediction."""
    is_latest = col(ARRIVAL) == functions.max(col(ARRIVAL)).over(Window.partitionBy(col(ID)))
    named = rows.where(col(ID).isNotNull()).withColumn("latest", is_latest)
    joined = named.join(values, (col(ID) == functions.col(_BY_ID)) & functions.col("latest"), "left")
    merged = {spark_name(name): functions.coalesce(_late(name), col(name)) for name in late_columns(model)}
    return joined.withColumns(merged).select(rows.columns).unionByName(rows.where(col(ID).isNull()))


def unmatched(rows: DataFrame, values: DataFrame) -> int:
    return int(values.join(rows, col(ID) == functions.col(_BY_ID), "left_anti").count())


def _late(name: str) -> str:
    return f"late_{spark_name(name)}"
