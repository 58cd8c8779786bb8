"""Searches for the people whose favourable decisions fell most, in at most two conditions on their features."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairwatch.attribution.case import Sample
from fairwatch.attribution.drift import finite
from fairwatch.common.arrays import Array, divide

_MOST_CONDITIONS, _COMMON_LEVELS, _FIRSTS = 400, 12, 5
_CONFIRMED = 3.0
# A second condition has to make the finding this much clearer.
_WORTH_NARROWING = 1.08


@dataclass
class _Condition:
    text: str
    holds: Array  # over the rows of both periods
    configured: bool = False  # a group of an attribute, which is watched already


def most_harmed(
    sample: Sample, favourable_positive: bool, inputs: list[int], moved: Collection[int]
) -> dict[str, Any] | None:
    """Half of the rows choose the subgroup and the other half measure it, so the search cannot flatter its find.

    Inputs that moved are left out: a condition on one would pick other people in each period.
    """
    conditions = [own for index in inputs if index not in moved for own in _conditions(sample, index)]
    if not (conditions := conditions[:_MOST_CONDITIONS]):
        return None
    outcome = np.concatenate([rows.score if sample.regression else rows.decision for rows in sample.periods]) * 1.0
    later, choosing = np.arange(len(outcome)) >= len(sample.before), np.arange(len(outcome)) % 2 == 0
    harm = _Harm(outcome if favourable_positive else -outcome, later, sample.min_support)
    table = np.array([own.holds for own in conditions], np.float32)
    alone = harm.z(table, choosing)
    best, chosen = alone.max() * _WORTH_NARROWING, [int(alone.argmax())]
    for first in np.argsort(-alone)[:_FIRSTS].tolist():
        both = harm.z(table, choosing & conditions[first].holds)
        if both.max() > max(best, 0):
            best, chosen = both.max(), [first, int(both.argmax())]
    if all(conditions[index].configured for index in chosen):
        return None
    members = np.all([conditions[index].holds for index in chosen], axis=0)
    # It must have fared worse, and worse than the others did.
    inside, outside = (harm.z(np.array([part], np.float32), ~choosing)[0] for part in (members, ~members))
    if inside < _CONFIRMED or outside > inside:
        return None
    before, after = (outcome[members & ~choosing & (later == period)].mean() for period in (False, True))
    return {
        "description": " and ".join(conditions[index].text for index in chosen),
        "rate": "mean_prediction" if sample.regression else "positive_rate",
        "rows": int((members & ~choosing & later).sum()),
        "share": float(members[later].mean()),
        "before": float(before),
        "after": float(after),
    }


class _Harm:
    def __init__(self, benefit: Array, later: Array, min_support: int) -> None:
        standard = divide(benefit - benefit.mean(), benefit.std())
        self.columns = np.array([~later, later, standard * ~later, standard * later], np.float32).T
        self.min_support = min_support

    def z(self, table: Array, among: Array) -> Array:
        """For each row of `table`, how clearly its members' benefit fell."""
        counts, sums = (table @ (self.columns * among[:, None])).T.reshape(2, 2, -1)
        means = divide(sums, counts)
        z = divide(means[0] - means[1], np.sqrt(divide(1, counts).sum(0)))
        return np.where(counts.min(0) >= self.min_support, z, -np.inf)


def _conditions(sample: Sample, index: int) -> Iterator[_Condition]:
    name, column = sample.names[index], sample.column(index)
    values = np.concatenate([sample.values(rows, index) for rows in sample.periods])
    if column is None:
        present = finite(values[~np.isnan(values)])
        # Two digits read well, and are no row's own value.
        cuts = {float(f"{cut:.2g}") for cut in np.quantile(present, np.arange(1, 8) / 8)} if len(present) else set()
        for cut in sorted(cuts):
            yield _Condition(f"{name} under {cut:g}", values < cut)
            yield _Condition(f"{name} at least {cut:g}", values >= cut)
    elif column.evidence in (None, "observed"):
        codes, counts = np.unique(values[values > 0], return_counts=True)
        for code in codes[np.argsort(-counts)[:_COMMON_LEVELS]]:
            yield _Condition(f"{name} is {column.levels[code - 1]}", values == code, not column.is_feature)
