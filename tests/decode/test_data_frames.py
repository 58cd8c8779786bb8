"""Data frames with the types that pandas and polars really give."""

import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fairwatch.common.errors import InputError
from fairwatch.common.times import parse_instant
from tests.support.decoding import decode

DAY = parse_instant("2026-01-02")
BIG = 2**60 + 1
PANDAS = [
    ("id", pd.array([BIG, None], "Int64"), [str(BIG), None]),
    ("id", pd.Series([BIG, None], dtype=object), [str(BIG), None]),
    ("id", [7.0, np.nan], ["7", None]),
    ("id", [uuid.UUID(int=1), 2**70], [str(uuid.UUID(int=1)), str(2**70)]),
    ("group", [1, "1", 1.0, True, pd.NA, np.nan, b"x"], ["1", "1", "1", "true", None, None, "x"]),
    ("group", pd.Categorical([1, "a", None]), ["1", "a", None]),
    ("group", pd.Categorical([2, None]), ["2", None]),
    ("group", pd.cut([1, 7], [0, 5, 10]), ["(0, 5]", "(5, 10]"]),
    ("group", pd.arrays.SparseArray([0, 1]), ["0", "1"]),
    ("group", pd.array(["a", None], "string[pyarrow]"), ["a", None]),
    ("label", pd.array([True, False, None], "boolean"), [1, 0, None]),
    ("label", [1.0, 0.0, np.nan], [1, 0, None]),
    ("score", np.array([0.7], np.float32), [0.7]),
    ("score", np.array([0.5], np.float16), [0.5]),
    ("score", [Decimal("0.7")], [0.7]),
    ("time", pd.to_datetime(["2026-01-02T01:00", None]).tz_localize("Europe/Paris"), [DAY, None]),
    ("time", np.array(["2026-01-02"], "datetime64[s]"), [DAY]),
    ("time", pd.period_range("2026-01-02", periods=1, freq="D"), [DAY]),
    ("time", [date(2026, 1, 2), datetime(2026, 1, 2, tzinfo=UTC), "2026-01-02", pd.NaT], [DAY, DAY, DAY, None]),
]
POLARS = [
    ("id", pl.Series([1e16, float("nan")]), ["10000000000000000", None]),
    ("id", pl.Series([b"a", b"\xff"]), ["a", "\\xff"]),
    ("group", pl.Series(["a", "NaN"], dtype=pl.Enum(["a", "NaN"])), ["a", None]),
    ("group", pl.Series([1.0, float("nan")], dtype=pl.Float32), ["1", None]),
    ("group", pl.Series([["a", "b"], None]), ['["a", "b"]', None]),
    ("group", pl.Series([timedelta(1)]), ["1 day, 0:00:00"]),
    ("group", pl.Series([Decimal(1), "a"], dtype=pl.Object), ["1", "a"]),
    ("label", pl.Series([1, 0], dtype=pl.UInt8), [1, 0]),
    ("label", pl.Series([Decimal("1.00"), Decimal("0.00")]), [1, 0]),
    ("time", pl.Series([date(2026, 1, 2)]), [DAY]),
    ("time", pl.Series([DAY * 1000]).cast(pl.Datetime("ns", "Asia/Tokyo")), [DAY]),
]


@pytest.mark.parametrize(("name", "values", "read"), PANDAS + POLARS)
def test_a_column_of_any_type_is_read(name, values, read):
    library = pl if isinstance(values, pl.Series) else pd
    batch = decode(library.DataFrame({"decision": [1] * len(read), name: values}))
    assert (batch.frame[name if name == "group" else f"@{name}"].to_list(), batch.faults) == (read, [])


def test_a_named_index_and_nested_fields_are_columns():
    table = pd.DataFrame({"score": [0.5], "person": [{"age": 30}], 0: [1]}, index=pd.Index(["x"], name="id"))
    assert decode(table).frame.select("@id", "person.age", "0").rows() == [("x", 30, 1)]


def test_other_kinds_of_table_are_read():
    table = pl.DataFrame({"score": [0.5], "^a$": [1], "*": [[1]]})
    for other in (table.lazy(), table.to_arrow(), table.to_dicts(), table.to_dict(as_series=False)):
        assert decode(other).frame.drop("@line").rows() == [(0.5, 1, "[1]")]


@pytest.mark.parametrize(("table", "cause"), [(pd.DataFrame([[1, 1]], columns=["a", "a"]), "'a'"), (3, "int")])
def test_what_is_no_table_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        decode(table)
