"""One column at a time: numbers, categories and ids, however the log spells them."""

import re

import polars as pl

# "NA" and "None" are left out: they are real categories too often.
_MISSING = frozenset({"", "nan", "null", "n/a", "#n/a", "<na>", "\\n"})
_MISSING_NUMBER = [*_MISSING, "na", "none", "nat", "-", "?", "."]
_WHOLE = re.compile(r"(-?\d+)[.,]0+")
_BINARY = dict.fromkeys(["true", "t", "yes", "y"], "1") | dict.fromkeys(["false", "f", "no", "n"], "0")


def canonical(text: str) -> str | None:
    """One spelling for a category: `1.0` is `1`, `TRUE` is `true`, and `NaN` is missing."""
    text = text.strip()
    lowered = text.lower()
    if lowered in _MISSING:
        return None
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else lowered if lowered in ("true", "false") else text


def outcome_key(text: str) -> str | None:
    """As `canonical`, for labels and decisions, where case does not matter and `yes` is 1."""
    key = (canonical(text) or "").casefold()
    return None if key in _MISSING_NUMBER else _BINARY.get(key, key)


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return pl.Series(column.name, [None if value is None else str(value) for value in column], pl.String)
    return column.cast(pl.String)


def categories(column: pl.Series) -> pl.Series:
    text = as_text(column)
    spellings = {value: canonical(value) for value in text.unique().drop_nulls()}
    respelt = {value: spelling for value, spelling in spellings.items() if value != spelling}
    return text.replace(respelt) if respelt else text


def ids(column: pl.Series) -> pl.Series:
    if column.dtype.is_integer():
        return column.cast(pl.String)
    text = as_text(column.fill_nan(None) if column.dtype.is_float() else column).str.strip_chars()
    if text.str.ends_with(".0").any():
        text = text.str.replace(r"^(-?\d+)\.0$", "$1")
    return text.replace("", None) if (text == "").any() else text


def numbers(column: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """Finite Float64 or null, and which rows held something else, if any did."""
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        values = column.cast(pl.Float64)
        unreadable = None
    else:
        text = as_text(column)
        values = text.cast(pl.Float64, strict=False)
        unreadable = None
        if values.null_count() > text.null_count():
            text = text.str.strip_chars().str.to_lowercase()
            # `1,234` could be a thousand or about one, so it stays unreadable.
            plain = text.str.replace(r"^(-?0),(\d+)$|^(-?\d+),(\d{1,2}|\d{4,})$", "${1}${3}.${2}${4}")
            values = plain.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False)
            unreadable = values.is_null() & ~text.is_in(_MISSING_NUMBER).fill_null(True)
    if not values.is_finite().all():
        infinite = values.is_infinite().fill_null(False)
        unreadable = infinite if unreadable is None else unreadable | infinite
        values = values.fill_nan(None).set(infinite, None)
    return values, unreadable if unreadable is not None and unreadable.any() else None
