"""How much the features give the groups away, one by one and together. Every AUC is taken on held-out rows."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from fairwatch.common.arrays import Array
from fairwatch.common.normal import Z95
from fairwatch.groups.ranking import rank_proxies
from fairwatch.groups.vocabulary import Vocabulary
from fairwatch.ledger.fields import floats
from fairwatch.mixture.health import auc

_FEWEST_ROWS = 100
_ROWS_A_SIDE = 5000
_MOST_GROUPS = 12
_MAX_CATEGORIES = 250
Link = dict[str, Any]


def links(
    frame: pl.DataFrame, weights: Array, names: list[str], features: list[str], circular: list[str]
) -> tuple[list[Link], Link | None]:
    """Each feature's link, strongest first, and that of all features together but the `circular` ones.

    Each group is set against the rest, and a link is to the group that is given away most clearly: an average over
    groups would hide a perfect proxy for a small one.
    """
    by_feature: dict[str, list[Link]] = {}
    together, random = [], np.random.default_rng(0)
    truth = _drawn_groups(weights, random)
    sizes = np.bincount(truth, minlength=len(names) + 1)[1:]
    largest = np.argsort(-sizes, kind="stable")[: _MOST_GROUPS if np.count_nonzero(sizes) > 2 else 1]
    for group in largest.tolist():
        inside = truth == group + 1
        sides = [random.permutation(np.flatnonzero(side))[:_ROWS_A_SIDE] for side in (inside, ~inside & (truth > 0))]
        if min(map(len, sides)) < _FEWEST_ROWS or not features:
            continue
        rows = random.permutation(np.concatenate(sides))
        part, member = frame[rows], inside[rows]
        for entry in rank_proxies(part, member + 1, features):
            by_feature.setdefault(entry["column"], []).append(_link(entry["auc"], member, names[group]))
        score = _joint_auc(part, member, [name for name in features if name not in circular])
        if score is not None:
            together.append(_link(score, member, names[group]))
    each = [{"feature": feature} | max(found, key=_clarity) for feature, found in by_feature.items()]
    return sorted(each, key=_clarity, reverse=True), max(together, key=_clarity, default=None)


def _drawn_groups(weights: Array, random: np.random.Generator) -> Array:
    """A code from 1 for each row, drawn by its weights; 0 where it has none."""
    running = np.cumsum(np.column_stack([np.zeros(len(weights)), weights]), axis=1)
    return np.asarray((running < (1 - random.random((len(weights), 1))) * running[:, -1:]).sum(1))


def _joint_auc(frame: pl.DataFrame, member: Array, features: list[str]) -> float | None:
    """Trees, because a pair of features can give away what neither does alone."""
    varied = [name for name in features if frame[name].gather_every(2).n_unique() > 1]
    if not varied:
        return None
    worded = [not frame[name].dtype.is_numeric() for name in varied]
    table = np.column_stack(
        [
            Vocabulary(_MAX_CATEGORIES).codes(frame, name) if is_text else floats(frame, name)
            for name, is_text in zip(varied, worded, strict=True)
        ]
    )
    trees = HistGradientBoostingClassifier(max_iter=60, max_leaf_nodes=15, categorical_features=worded, random_state=0)
    # On so few rows, more threads only spin.
    with threadpool_limits(1):
        return auc(trees.fit(table[::2], member[::2]).decision_function(table[1::2]), member[1::2])


def _link(score: float, member: Array, group: str) -> Link:
    """With Hanley and McNeil's interval, for the half of the rows that was held out."""
    inside, outside = np.count_nonzero(member) / 2, np.count_nonzero(~member) / 2
    spread = max(score / (2 - score), 2 * score**2 / (1 + score)) - score**2
    reach = Z95 * float(np.sqrt((score * (1 - score) + (inside + outside - 2) * spread) / (inside * outside)))
    return {"group": group, "auc": score, "lower": max(score - reach, 0), "upper": min(score + reach, 1)}


def _clarity(link: Link) -> float:
    return float(link["lower"])
