"""A time column as microseconds since 1970."""

import re

import numpy as np
import polars as pl

from fairwatch.decode.values import as_text, numbers

_USUAL = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d{3}|\.\d{6}|\.\d{9})?(Z|\+00:00|)")
_ISO_FORMATS = ["%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M%#z", "%Y-%m-%dT%H:%M", "%Y-%m-%d"]
DAY_OR_MONTH_FIRST = r"^\s*\d{1,2}[/.-]\d{1,2}[/.-](\d{2}|\d{4})\b"


def instants(column: pl.Series, stated_format: str | None) -> tuple[pl.Series, pl.Series | None]:
    """Int64 or null, and which rows held something that is not a time, if any did."""
    if column.dtype in (pl.Datetime, pl.Date):
        return column.dt.epoch("us"), None
    if stated_format:
        text = as_text(column).str.strip_chars().str.strip_suffix(".0" if column.dtype.is_float() else "")
        parsed = _parsed(text, stated_format)
    elif column.dtype.is_numeric():
        text, parsed = column.fill_nan(None) if column.dtype.is_float() else column, _from_epoch(column)
    else:
        text = as_text(column)
        parsed = _from_text(text)
    if parsed.null_count() == text.null_count():
        return parsed, None
    blank = numbers(text)
    filled = blank[0].is_not_null() if blank[1] is None else blank[0].is_not_null() | blank[1]
    return parsed, parsed.is_null() & filled


def _from_text(text: pl.Series) -> pl.Series:
    # A format without optional parts is parsed several times faster.
    if usual := _USUAL.fullmatch(text[0] or ""):
        fraction = f"%.{len(usual[2]) - 1}f" if usual[2] else ""
        parsed = _parsed(text, f"%Y-%m-%d{usual[1]}%H:%M:%S{fraction}{usual[3]}")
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
    tidy = tidy.set(~tidy.str.contains(r"^\d{4}-").fill_null(True), None)
    for iso_format in _ISO_FORMATS:
        parsed = parsed.fill_null(_parsed(tidy, iso_format))
        if parsed.null_count() == text.null_count():
            return parsed
    return parsed.fill_null(_from_epoch(numbers(text)[0]))


def _parsed(text: pl.Series, time_format: str) -> pl.Series:
    return text.str.to_datetime(time_format, time_unit="us", strict=False, cache=False).to_physical()


def _from_epoch(column: pl.Series) -> pl.Series:
    """Seconds, milliseconds, microseconds or nanoseconds, told apart by size."""
    values = column.cast(pl.Float64).to_numpy()
    if ((values >= 1900_01_01) & (values <= 2100_12_31) & (values % 1 == 0)).all():
        dates = _parsed(column.cast(pl.Int64).cast(pl.String), "%Y%m%d")
        if not dates.null_count():
            return dates
    factor = np.array([1e6, 1e3, 1, 1e-3, np.nan])[np.searchsorted([1e11, 1e14, 1e17, 1e19], np.abs(values))]
    return pl.Series(np.round(values * factor)).cast(pl.Int64, strict=False)
