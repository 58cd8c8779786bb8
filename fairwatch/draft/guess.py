"""Guesses what each column of a log is."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.decode.instants import instants
from fairwatch.decode.values import categories, numbers, outcome_key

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
_MOST_GROUPS, _MOST_CATEGORIES, _MOST_PROXIES = 20, 50, 6


@dataclass
class Guess:
    roles: dict[str, str] = field(default_factory=dict)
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
        chosen = next((name for name in (*by_name, *by_word) if _fits(role, free[name], name in by_name)), None)
        if chosen is not None:
            self.roles[role], column = chosen, free.pop(chosen)
            if role in ("decision", "label"):
                self.positives[role] = _positive(column, self.positives.get("decision"))


def filled_columns(frame: pl.DataFrame) -> dict[str, pl.Series]:
    return {column.name.strip(): column for column in frame if column.count() and not column.name.startswith("@")}


def guess_columns(frame: pl.DataFrame) -> Guess:
    guess, free = Guess(), filled_columns(frame)
    for role in ROLE_NAMES:
        guess.take_role(role, free)
    if not {"score", "decision"} & set(guess.roles):
        raise InputError(
            "no column looks like a score (0 to 1) or a decision; rename one to `score` or `decision`, "
            f"or write `columns` by hand. The log has: {', '.join(list(free)[:30])}"
        )
    for name, column in free.items():
        _place(guess, name, column)
    guess.numeric, guess.categorical = guess.numeric[:_MOST_PROXIES], guess.categorical[:_MOST_PROXIES]
    if not (guess.observed or guess.numeric or guess.categorical or guess.partly_known):
        raise InputError("the log has no attribute, and no features to find segments in; log at least one")
    return guess


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def _fits(role: str, column: pl.Series, well_named: bool) -> bool:
    values, distinct = numbers(column)[0], categories(column).drop_nulls().n_unique()
    match role:
        case "id":
            return well_named or distinct == len(column)
        case "time":
            return well_named or (not values.count() and instants(column, None)[0].count() > 0.9 * column.count())
        case "score":
            in_range = values.is_between(0, 1).sum() > 0.9 * categories(column).count()
            return in_range and (
                distinct > 2 or "score" in _words(column.name) or not values.drop_nulls().is_in([0.0, 1.0]).all()
            )
    return distinct <= _MOST_GROUPS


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
