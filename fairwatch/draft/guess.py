"""Guesses what each column of a log is."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.decode.columns import literal, loose
from fairwatch.decode.instants import DAY_OR_MONTH_FIRST, instants
from fairwatch.decode.numerals import numbers
from fairwatch.decode.values import as_text, categories, outcome_key

# Likeliest first.
ROLE_NAMES = {
    "id": ["id", "request_id", "prediction_id", "inference_id", "application_id", "event_id", "row_id", "uuid"],
    "time": ["time", "timestamp", "ts", "event_time", "created_at", "predicted_at", "datetime", "date"],
    "score": [
        "score",
        "probability",
        "proba",
        "prob",
        "y_score",
        "y_prob",
        "y_proba",
        "prediction",
        "pred",
        "y_pred",
        "confidence",
    ],
    "decision": ["decision", "prediction", "pred", "y_pred", "predicted", "predicted_label", "approved", "accepted"],
    "label": ["label", "y_true", "y", "target", "outcome", "actual", "ground_truth", "truth"],
    "version": ["model_version", "version"],
}
_ROLE_WORDS = {
    "id": {"id"},
    "time": {"time", "timestamp", "date", "at"},
    "score": {"score", "probability", "proba", "prob"},
}
_SENSITIVE = {"sex", "gender", "race", "ethnicity", "religion", "disability", "nationality", "region", "group"}
_POSITIVE_WORDS = ["1", "approve", "approved", "accept", "accepted", "positive", "good", "pass"]
_DATE = re.compile(
    r"\d+(?P<mark>\D)\d+\D(?P<year>\d+)((?P<space>\D+)\d+:\d+(?P<seconds>:[\d.]+)?(?P<noon> ?[AaPp][Mm])?)?"
)
_MOST_GROUPS, _MOST_CATEGORIES, _MOST_PROXIES = 20, 50, 6


@dataclass
class Guess:
    time_format: str | None = None
    roles: dict[str, str] = field(default_factory=dict)
    unfit: list[str] = field(default_factory=list)  # roles whose default name belongs to some other column
    positives: dict[str, tuple[str, list[str]]] = field(default_factory=dict)  # by role: the value, and the others
    observed: list[str] = field(default_factory=list)
    partly_known: dict[str, float] = field(default_factory=dict)
    binned: dict[str, list[float]] = field(default_factory=dict)
    numeric: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)

    def take_role(self, role: str, free: dict[str, pl.Series]) -> None:
        """Moves the column that best fits the role out of `free`."""
        spellings = {name: {"_".join(_words(part)) for part in (name, name.rpartition(".")[2])} for name in free}
        by_name = [name for wanted in ROLE_NAMES[role] for name in free if wanted in spellings[name]]
        by_word = [name for name in free if _ROLE_WORDS.get(role, set()).intersection(_words(name)[-1:])]
        chosen = next((name for name in (*by_name, *by_word) if _fits(role, free[name], name in by_name, self)), None)
        if chosen is not None:
            self.roles[role], column = chosen, free.pop(chosen)
            if role == "time" and not self.time_format:
                self.time_format = _time_format(column)
            if role in ("decision", "label"):
                self.positives[role] = _positive(column, self.positives.get("decision"))


def filled_columns(frame: pl.DataFrame) -> dict[str, pl.Series]:
    columns = (column.alias(literal(column.name).strip()) for column in frame if column.count())
    return {
        column.name: column for column in columns if column.name[:1] not in ("", "@") or column.name == "@timestamp"
    }


def guess_columns(frame: pl.DataFrame, time_format: str | None = None) -> Guess:
    guess, free = Guess(time_format), filled_columns(frame)
    names = {loose(name) for name in free}
    for role in ROLE_NAMES:
        guess.take_role(role, free)
    guess.unfit = [role for role in ROLE_NAMES if role in names and role not in guess.roles and role != "version"]
    if not {"score", "decision"} & set(guess.roles):
        raise InputError(
            "no column looks like a score (0 to 1) or a decision; rename one to `score` or `decision`, "
            f"or write `columns` by hand. The log has: {', '.join(list(free)[:30])}"
        )
    for name, column in free.items():
        _place(guess, name, column)
    guess.numeric, guess.categorical = guess.numeric[:_MOST_PROXIES], guess.categorical[:_MOST_PROXIES]
    if not (guess.observed or guess.binned or guess.numeric or guess.categorical or guess.partly_known):
        raise InputError("the log has no attribute, and no features to find segments in; log at least one")
    return guess


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def _fits(role: str, column: pl.Series, well_named: bool, guess: Guess) -> bool:
    values, distinct = numbers(column)[0], categories(column).drop_nulls().n_unique()
    match role:
        case "id":
            return well_named or distinct == len(column)
        case "time":
            if values.count() and not guess.time_format:
                return well_named or values.is_between(1e9, 2e18).mean() == 1
            dated = instants(column, guess.time_format)[0].count() + _day_or_month_first(column).count()
            return dated > 0.5 * column.count()
        case "score":
            in_range = values.is_between(0, 1).sum() > 0.9 * categories(column).count()
            return in_range and (
                distinct > 2 or "score" in _words(column.name) or not values.drop_nulls().is_in([0.0, 1.0]).all()
            )
    return distinct <= _MOST_GROUPS


def _day_or_month_first(column: pl.Series) -> pl.Series:
    text = as_text(column).str.strip_chars()
    return text.filter(text.str.contains(DAY_OR_MONTH_FIRST))


def _time_format(column: pl.Series) -> str | None:
    """For dates such as 31/01/2027, where the sample shows which of the day and the month comes first."""
    dates = _day_or_month_first(column)
    if len(dates) <= column.count() / 2 or not (parts := _DATE.match(dates[0])):
        return None
    mark, year, space, seconds, noon = parts["mark"], parts["year"], parts["space"], parts["seconds"], parts["noon"]
    clock = f"{space}{'%I' if noon else '%H'}:%M{':%S%.f' * bool(seconds)}{' %p' * bool(noon)}" if space else ""
    formats = [mark.join([*order, "%Y" if len(year) == 4 else "%y"]) + clock for order in (("%d", "%m"), ("%m", "%d"))]
    read = [instants(dates, time_format)[0].count() for time_format in formats]
    if read[0] == read[1]:
        raise InputError(
            f"{column.name!r} is ambiguous, as the day or the month may come first; "
            f"add --time-format '{formats[0]}' or '{formats[1]}'"
        )
    return formats[read[1] > read[0]]


def _positive(column: pl.Series, decision: tuple[str, list[str]] | None) -> tuple[str, list[str]]:
    """A word that means yes, or else the rarer of the two commonest values."""
    counts = categories(column).alias("value").drop_nulls().value_counts().sort("count", "value", descending=True)
    values = [value for value in counts["value"] if outcome_key(value) is not None]
    keys = {outcome_key(value): value for value in reversed(values)}
    likely = [*_POSITIVE_WORDS, *([outcome_key(decision[0])] if decision else [])]
    positive = next((keys[key] for key in likely if key in keys), "1" if set(keys) <= {"0"} else values[:2][-1])
    return positive, [value for value in values if outcome_key(value) != outcome_key(positive)]


def _place(guess: Guess, name: str, column: pl.Series) -> None:
    text, words = categories(column), set(_words(name))
    values, distinct = numbers(column)[0].drop_nulls(), text.drop_nulls().n_unique()
    if words & _SENSITIVE and 2 <= distinct <= _MOST_GROUPS:
        known = text.count() / len(text)
        if known > 0.8:
            guess.observed.append(name)
        else:
            guess.partly_known[name] = known
    elif len(values) > 0.95 * text.count() and distinct > 2 and "id" not in words:
        if words == {"age"} and values.is_between(0, 120).all() and np.ptp(values.to_numpy()) > 20:
            guess.binned[name] = [25, 45, 65]
        # A column of distinct whole numbers is a row number or a weight, not a trait.
        if distinct < 0.5 * len(values) or not (values % 1 == 0).all():
            guess.numeric.append(name)
    elif 2 <= distinct <= min(_MOST_CATEGORIES, text.count() / 2):
        guess.categorical.append(name)
