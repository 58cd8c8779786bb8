"""One column at a time: text, categories and ids, however the log spells them."""

import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array

MISSING = frozenset({"", "nan", "null", "n/a", "#n/a", "<na>", "\\n"})
# Missing where a number, time or label is expected, but real categories too often.
MAYBE_MISSING = frozenset({"na", "none", "nat", "-", "?", "."})
# Most polars calls cost 100 to 200 microseconds whatever the length, so up to here Python is quicker.
FEW_ROWS = 128

_WHOLE = re.compile(r"(-?\d+)(?:\.0+|,00?)")
_BINARY = dict.fromkeys(["true", "t", "yes", "y"], "1") | dict.fromkeys(["false", "f", "no", "n"], "0")
_UNTIDY_ID = re.compile(r"(?i)^\s|\s$|\.0$|^(nan|null|none|n/a|<na>|\\n|)$")


def canonical(text: str) -> str | None:
    """One spelling for a category: `1.0` is `1`, `TRUE` is `true`, and `NaN` is missing."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    lowered = text.lower()
    if lowered in MISSING:
        return None
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else lowered if lowered in ("true", "false") else text


def outcome_key(text: str) -> str | None:
    """As `canonical`, for labels and decisions, where case does not matter and `yes` is 1."""
    key = (canonical(text) or "").casefold()
    return None if not key or key in MAYBE_MISSING else _BINARY.get(key, key)


def text_of(value: object) -> str | None:
    """A Python value, spelt as polars spells the same JSON value."""
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which is not text.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, float):
        text = str(value)
        return None if value != value else f"{Decimal(text):f}" if "e" in text else text.removesuffix(".0")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | dict):
        try:
            return text_of(json.dumps(value, ensure_ascii=False, default=str, skipkeys=True))
        except RecursionError:
            return "[...]"
    return None if value is None else str(value)


def column_of(name: str, values: Sequence[Any], verbatim: bool = False) -> pl.Series:
    """Python values of any mix of types: as numbers if that is exact for all of them, or else as text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {int, float} and not verbatim:
        with suppress(OverflowError):
            numbers = np.array(values, np.float64)
            if int not in kinds or not (np.abs(numbers) >= 2**53).any():
                return pl.Series(name, numbers, nan_to_null=True)
    if kinds == {str}:
        with suppress(UnicodeEncodeError):
            return pl.Series(name, values, pl.String)
    return pl.Series(name, [text_of(value) for value in values], pl.String)


def as_text(column: pl.Series) -> pl.Series:
    kind = column.dtype
    if kind == pl.String:
        return column
    if kind.is_nested() or kind in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(column.name, [text_of(value) for value in column.to_list()], pl.String)
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if kind.is_float() else text


def filled(column: pl.Series) -> Array:
    """Which values are not null."""
    return column.is_not_null().to_numpy() if column.has_nulls() else np.ones(len(column), bool)


def distinct(column: pl.Series) -> list[Any]:
    """In order of first appearance."""
    few = len(column) <= 4 * FEW_ROWS
    values = dict.fromkeys(column.to_list()) if few else column.unique(maintain_order=True).to_list()
    return [value for value in values if value is not None]


def mapped(column: pl.Series, meaning: dict[Any, Any], kind: type[pl.DataType]) -> pl.Series:
    """Values that have no meaning become null."""
    if len(column) <= 4 * FEW_ROWS or not meaning:
        return pl.Series(column.name, [meaning.get(value) for value in column.to_list()], kind)
    return column.replace_strict(list(meaning), pl.Series(list(meaning.values()), dtype=kind), default=None)


def categories(column: pl.Series) -> pl.Series:
    text = as_text(column)
    spellings = {value: canonical(value) for value in distinct(text)}
    return text if list(spellings) == list(spellings.values()) else mapped(text, spellings, pl.String)


def _are_plain(ids: pl.Series) -> bool:
    """Longer than any word for a missing value, and all visible ASCII but the dot. Quicker than a pattern."""
    codes = np.frombuffer(ids.str.join("").cast(pl.Binary).item(), np.int8)
    return bool(ids.str.len_bytes().gt(4).all() and codes.min(initial=127) > ord(" ") and ord(".") not in codes)


def ids(column: pl.Series) -> pl.Series:
    """As written, so `007` is not `7`; but `7.0` is, since pandas writes whole numbers so beside a missing one."""
    if column.dtype.is_integer():
        return column.cast(pl.String)
    text = as_text(column)
    if column.dtype.is_float():
        whole = column.cast(pl.Int128, strict=False)
        text = whole.cast(pl.String).zip_with((whole == column).fill_null(False), text)
    if len(text) <= FEW_ROWS:
        tidy = not any(map(_UNTIDY_ID.search, distinct(text)))
    else:
        tidy = _are_plain(text) or not text.str.contains(_UNTIDY_ID.pattern).any()
    if tidy:
        return text
    text = text.str.strip_chars().str.replace(r"^(-?\d+)\.0$", "$1")
    return text.set(text.str.to_lowercase().is_in([*MISSING, "none"]).fill_null(False), None)
