"""A time column as microseconds since 1970."""

import re
from contextlib import suppress

import numpy as np
import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.common.times import parse_instant
from fairwatch.decode.numerals import numbers
from fairwatch.decode.values import FEW_ROWS, as_text, distinct, mapped

_USUAL = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d{3}|\.\d{6}|\.\d{9})?(Z|\+00:00|)", re.ASCII)
_ISO_FORMATS = [
    *(f"%Y-%m-%dT{time}{zone}" for time in ("%H:%M:%S%.f", "%H:%M") for zone in ("%#z", "")),
    *("%Y-%m-%d", "%Y-%m-%dT%I:%M:%S %p", "%Y-%m-%dT%I:%M %p", "%Y%m%dT%H%M%S%#z", "%Y%m%dT%H%M%S"),
]
_MONTH_NAME_FORMATS = [
    f"{day}{time}"
    for day in ("%d %B %Y", "%B %d %Y")
    for time in (" %H:%M:%S%.f", " %H:%M:%S%.f %#z", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "")
]
DAY_OR_MONTH_FIRST = r"^\s*\d{1,2}[/.-]\d{1,2}[/.-](\d{2}|\d{4})\b"


def instants(column: pl.Series, stated_format: str | None) -> tuple[pl.Series, pl.Series | None]:
    """Int64 or null, and which rows held something that is not a time, if any did."""
    if column.dtype in (pl.Datetime, pl.Date):
        return column.dt.epoch("us"), None
    if stated_format:
        text = as_text(column).str.strip_chars()
        try:
            parsed = _parsed(text, stated_format)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"`time_format` cannot be used: {str(error).splitlines()[0]}") from None
    elif column.dtype.is_numeric():
        text, parsed = column, _from_epoch(column)
    else:
        text = as_text(column)
        parsed = _from_text(text)
    if parsed.null_count() == text.null_count():
        return parsed, None
    blank = numbers(text)
    filled = blank[0].is_not_null() if blank[1] is None else blank[0].is_not_null() | blank[1]
    return parsed, parsed.is_null() & filled


def _from_text(text: pl.Series) -> pl.Series:
    first = distinct(text[:FEW_ROWS])
    if len(text) <= FEW_ROWS and all(map(_USUAL.fullmatch, first)):
        with suppress(ValueError):
            return mapped(text, {value: parse_instant(value) for value in first}, pl.Int64)
    # A format without optional parts is parsed several times faster.
    if usual := _USUAL.fullmatch(text[0] or ""):
        fraction = f"%.{len(usual[2]) - 1}f" if usual[2] else ""
        parsed = _parsed(text, f"%Y-%m-%d{usual[1]}%H:%M:%S{fraction}{usual[3]}", repeats=len(first) < FEW_ROWS // 4)
    else:
        parsed = _from_epoch(text.cast(pl.Float64, strict=False))
    if parsed.null_count() == text.null_count():
        return parsed
    tidy = (
        text.str.strip_chars()
        .str.to_uppercase()
        .str.replace(r"^(\d{4})[/.](\d{1,2})[/.](\d{1,2})", "$1-$2-$3")
        .str.replace(r"^([\d-]{8,10}) +", "${1}T")
        .str.replace(r" ?(UTC|GMT)$", "Z")
        .str.replace(",", ".", literal=True)
    )
    named = text.str.replace_all(r"^\s*[A-Za-z]{3},|,|\s+(UTC|GMT)", " ").str.replace_all(r"-([A-Za-z]+)-", " $1 ")
    for spelt, shape, formats in (
        (tidy, r"^\d{4}-|^\d{8}T", _ISO_FORMATS),
        (named.str.strip_chars(), r"[A-Za-z]{3}\s+(\d+\s+)?\d{4}\b", _MONTH_NAME_FORMATS),
    ):
        rows = (spelt.str.contains(shape) & parsed.is_null()).arg_true()
        for time_format in formats:
            if rows.is_empty():
                break
            read = _parsed(spelt.gather(rows), time_format)
            parsed, rows = parsed.scatter(rows, read), rows.filter(read.is_null())
    return parsed if parsed.null_count() == text.null_count() else parsed.fill_null(_from_epoch(numbers(text)[0]))


def _parsed(text: pl.Series, time_format: str, repeats: bool = False) -> pl.Series:
    return text.str.to_datetime(time_format, time_unit="us", strict=False, cache=repeats).to_physical()


def _from_epoch(column: pl.Series) -> pl.Series:
    """Seconds, milliseconds, microseconds or nanoseconds, told apart by size; or a date such as 20270131."""
    values = column.cast(pl.Float64).to_numpy()
    factor = np.array([1e6, 1e3, 1, 1e-3, np.nan])[np.searchsorted([1e11, 1e14, 1e17, 9e18], np.abs(values))]
    times = pl.Series(np.round(values * factor)).cast(pl.Int64, strict=False)
    if ((values >= 1900_01_01) & (values <= 2100_12_31)).any():
        digits = column.cast(pl.Float64).cast(pl.String).str.extract(r"^((?:19|20)\d{6})\.0$")
        return _parsed(digits, "%Y%m%d").fill_null(times)
    return times
