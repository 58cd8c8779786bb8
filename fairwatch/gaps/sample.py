"""Checks that rows with a known attribute look like a random sample, beyond the check that blocks a gap."""

import numpy as np

from fairwatch.common.arrays import divide
from fairwatch.gaps.blockers import SURE
from fairwatch.gaps.rates import counted_channels
from fairwatch.sums.layout import ALL_ROWS, SAMPLE_WEIGHT
from fairwatch.sums.view import View

_SPANS = 6


def sample_doubts(view: View) -> list[str]:
    layout = view.layout
    sums = view.fitted(view.timeline.sums)[:, :, counted_channels(view.channel_set, labelled=False)].sum((1, 2))
    total = sums.sum(0)
    known = total[layout.first[2]].sum()
    if known < 50:
        return []
    doubts = []
    # The guesses summarise the proxies, so their mean should be the same on known rows as on all.
    guess = total[layout.first[0]] / total[ALL_ROWS]
    if guess.sum() > 0.99 and np.isclose(total[SAMPLE_WEIGHT], known):
        on_known = (total[layout.first[2]] - total[layout.first[1]]) / known
        variance = total[np.diagonal(layout.second[0])] / total[ALL_ROWS] - guess**2
        if (np.abs(on_known - guess) > SURE * np.sqrt(np.maximum(variance, 0) / known) + 0.02).any():
            doubts.append("rows with a known group differ from the rest in their proxies")
    span = np.minimum((np.cumsum(sums[:, ALL_ROWS]) - sums[:, ALL_ROWS]) * _SPANS // total[ALL_ROWS], _SPANS - 1)
    rows, weight = (np.bincount(span.astype(int), sums[:, column]) for column in (ALL_ROWS, SAMPLE_WEIGHT))
    expected = known * rows / rows.sum()
    found = known * divide(weight, weight.sum())
    if (np.abs(found - expected) > SURE * np.sqrt(expected) + 0.3 * expected).any():
        doubts.append("some periods have far more known rows than others, so long windows lean on those periods")
    return doubts
