"""A column as numbers, whichever way the log punctuates them."""

import math
from collections.abc import Callable
from typing import Literal

import polars as pl

from fairwatch.decode.values import FEW_ROWS, MAYBE_MISSING, MISSING, as_text

DecimalMark = Literal[".", ","]
_NO_NUMBER = [*MISSING, *MAYBE_MISSING]
# 1,234 and 1.234 are each about one, or over a thousand.
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_DECIMAL_COMMA = r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+(e[-+]?\d+)?$|^[-+]?[1-9]\d{0,2}(\.\d{3}){2,}$"
_GROUPING_COMMA = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_GROUPING_SPACE = r"^[-+]?\d{1,3}([\s'\u2019]\d{3})+([.,]\d+)?$"


def numbers(column: pl.Series, mark: DecimalMark | None = None) -> tuple[pl.Series, pl.Series | None]:
    """Finite Float64 or null, and which rows held something else, if any did.

    `mark` is the log's decimal mark, if that is known. Without it, `1,234` is unreadable.
    """
    unreadable = None
    if column.dtype in (pl.Float32, pl.Float16):
        # Widened directly, 0.7 would fall just short of a threshold of 0.7.
        values = column.cast(pl.String).cast(pl.Float64)
    elif column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        values = column.cast(pl.Float64)
    else:
        text = as_text(column)
        values = text.cast(pl.Float64, strict=False)
        if values.null_count() > text.null_count() or mark == ",":
            values, unreadable = _punctuated(text, values, mark)
    if not math.isfinite(values.sum()):
        infinite = values.is_infinite().fill_null(False)
        unreadable = infinite if unreadable is None else unreadable | infinite
        values = values.fill_nan(None).set(infinite, None)
    return values, unreadable if unreadable is not None and unreadable.any() else None


def decimal_mark(scores: pl.Series | None) -> DecimalMark | None:
    """Probabilities never group thousands, so they show which mark their log uses."""
    if scores is None or scores.dtype != pl.String:
        return None if scores is None else "."
    if scores.cast(pl.Float64, strict=False).null_count() == scores.null_count():
        return "."
    commas, points = (scores.str.count_matches(mark, literal=True).sum() for mark in ",.")
    return None if commas == points else "," if commas > points else "."


def _punctuated(text: pl.Series, plain: pl.Series, mark: DecimalMark | None) -> tuple[pl.Series, pl.Series | None]:
    """The slow way, taken once for each distinct value that is not a plain number."""
    if len(text) <= FEW_ROWS and mark != ",":
        pairs = zip(text.to_list(), plain.to_list(), strict=True)
        if all((value or "").lower() in _NO_NUMBER for value, number in pairs if number is None):
            return plain, None
    odd = plain.is_null() | text.str.contains(_EITHER) if mark == "," else plain.is_null()
    rows = (odd & text.is_not_null()).arg_true()
    if rows.is_empty():
        return plain, None
    written = text.gather(rows).alias("written")
    spellings = written.unique()
    tidy = spellings.str.to_lowercase().str.strip_chars()
    blank, values = spellings.filter(tidy.is_in(_NO_NUMBER)), plain
    if tidy.str.contains("[0-9]|true|false").any():
        read = _spelt_numbers(tidy, plain.filter(~odd), mark)
        values = plain.clone().scatter(rows, written.replace_strict(spellings, read))
    return values, values.is_null() & ~text.is_in(blank.implode()).fill_null(True)


def _spelt_numbers(tidy: pl.Series, others: pl.Series, mark: DecimalMark | None) -> pl.Series:
    """`others` are the column's plain numbers."""
    percent = tidy.str.ends_with("%")
    tidy = tidy.str.replace_all(r"\s*\p{Sc}\s*|\s*%$", "").str.replace("\u2212", "-", literal=True)
    tidy = _where(tidy, tidy.str.contains(_GROUPING_SPACE), lambda part: part.str.replace_all(r"[^\d.,+-]", ""))
    either, comma = tidy.str.contains(_EITHER), tidy.str.contains(_DECIMAL_COMMA)
    # A column that contradicts the log's mark leaves the doubtful values unread.
    contradicted = (comma & ~either).any() if mark == "." else (others % 1 != 0).any()
    if mark is None or contradicted:
        doubtful = either & tidy.str.contains(",", literal=True) if mark != "," else either
        tidy = tidy.set(doubtful, "")
    comma = comma | either if mark == "," else comma & ~either
    tidy = _where(tidy, comma, lambda part: part.str.replace_many([".", ","], ["", "."]))
    tidy = _where(tidy, tidy.str.contains(_GROUPING_COMMA), lambda part: part.str.replace_all(",", "", literal=True))
    tidy = _where(tidy, percent, lambda part: part + "e-2")
    return tidy.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False)


def _where(text: pl.Series, rows: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    return change(text).zip_with(rows, text) if rows.any() else text
