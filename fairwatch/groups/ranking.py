"""Which columns would best stand in for an attribute, judged on the rows where it is known."""

from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.groups.truth import matched_auc
from fairwatch.groups.vocabulary import Vocabulary
from fairwatch.ledger.fields import floats

_QUANTILES = np.linspace(0, 1, 9)[1:-1]
_MAX_LEVELS = 200


def rank_proxies(frame: pl.DataFrame, truth: Array, candidates: list[str]) -> list[dict[str, Any]]:
    """Each column's held-out AUC for the true groups (codes from 1), best first."""
    ranking = []
    for name in candidates:
        if frame[name].dtype.is_numeric():
            values = floats(frame, name)
            edges = (
                np.unique(np.quantile(values[~np.isnan(values)], _QUANTILES)) if frame[name].count() else np.zeros(0)
            )
            levels = np.where(np.isnan(values), 0, np.searchsorted(edges, values) + 1)
        else:
            levels = Vocabulary(_MAX_LEVELS).codes(frame, name)
        score = matched_auc((levels[:, None] == np.arange(levels.max() + 1)).astype(float), truth)
        if score is not None:
            ranking.append({"column": name, "auc": score})
    return sorted(ranking, key=lambda entry: -entry["auc"])
