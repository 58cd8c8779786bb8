"""Each group's labels and features, as weighted means."""

from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array, divide
from fairwatch.common.normal import Z95
from fairwatch.config.model import Model
from fairwatch.decode.batch import LABEL
from fairwatch.groups.vocabulary import Vocabulary
from fairwatch.ledger.fields import decisions_in, floats

REVIEWED = "@reviewed"
_MAX_CATEGORIES = 200
Figure = dict[str, float] | None


class Means:
    """Means over the rows where a value is not NaN. A group with too few such rows gets None."""

    def __init__(self, weights: Array, min_support: int) -> None:
        self.weights, self.squares, self.min_support = weights, weights**2, min_support

    def of(self, values: Array, share: bool = True) -> list[Figure]:
        present = ~np.isnan(values)
        centre = 0.0 if share or not present.any() else values[present].mean()
        filled, total = np.where(present, values - centre, 0), present @ self.weights
        rows = np.minimum(divide(total**2, present @ self.squares), total)
        mean, count = divide(filled @ self.weights, total), np.maximum(rows, 1)
        if share:
            # Wilson's interval, which stays honest at 0 and 1.
            pull = Z95**2 / count
            middle = (mean + pull / 2) / (1 + pull)
            reach = np.sqrt(pull * np.abs(mean * (1 - mean)) + pull**2 / 4) / (1 + pull)
        else:
            middle, reach = mean, Z95 * np.sqrt(np.abs(divide(filled**2 @ self.weights, total) - mean**2) / count)
        table = (np.column_stack([mean, middle - reach, middle + reach]) + centre).tolist()
        return [
            dict(zip(("value", "lower", "upper"), figures, strict=True), rows=round(size))
            if size > self.min_support - 1e-6
            else None
            for figures, size in zip(table, rows.tolist(), strict=True)
        ]

    def most_common(self, frame: pl.DataFrame, name: str) -> list[dict[str, Any] | None]:
        """A value that few rows share could identify someone, so it is withheld."""
        vocabulary = Vocabulary(_MAX_CATEGORIES)
        codes, present = vocabulary.codes(frame, name), frame[name].is_not_null().to_numpy()
        found: list[dict[str, Any] | None] = []
        for weights in self.weights.T:
            totals = np.bincount(codes, weights, minlength=2)[1:]
            top = int(np.argmax(totals))
            enough = totals[top] >= self.min_support
            found.append(
                {"value": vocabulary.names[top], "share": totals[top] / (present @ weights)} if enough else None
            )
        return found


def label_profile(frame: pl.DataFrame, means: Means, model: Model) -> dict[str, list[Figure]]:
    labels = floats(frame, LABEL)
    labelled = (~np.isnan(labels)).astype(float)
    profile = {"label_coverage": means.of(labelled)}
    if model.task == "regression":
        return profile | {"label_mean": means.of(labels, share=False)}
    positive = decisions_in(frame, model.threshold)
    return profile | {
        "label_coverage_positive": means.of(np.where(positive, labelled, np.nan)),
        "label_coverage_negative": means.of(np.where(positive, np.nan, labelled)),
        "label_rate": means.of(labels),
    }


def noise_profile(frame: pl.DataFrame, means: Means) -> dict[str, list[Figure]]:
    """How often the second review overturns a label: in all, and among each of its own two verdicts."""
    reviewed = floats(frame, REVIEWED)
    wrong = np.abs(floats(frame, LABEL) - reviewed)
    return {
        "label_noise": means.of(wrong),
        "wrongly_negative": means.of(np.where(reviewed == 1, wrong, np.nan)),
        "wrongly_positive": means.of(np.where(reviewed == 0, wrong, np.nan)),
    }


def feature_profile(frame: pl.DataFrame, means: Means, name: str) -> dict[str, list[Any]]:
    profile: dict[str, list[Any]] = {"missing": means.of(frame[name].is_null().to_numpy().astype(float))}
    if frame[name].dtype.is_numeric():
        return profile | {"mean": means.of(floats(frame, name), share=False)}
    return profile | {"most_common": means.most_common(frame, name)}
