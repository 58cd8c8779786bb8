"""Checks that rows with a known attribute look like a random sample, beyond the check that blocks a gap."""

import numpy as np

from fairwatch.common.arrays import Array, divide
from fairwatch.common.times import DAWN, NEVER
from fairwatch.gaps.blockers import SURE
from fairwatch.gaps.rates import counted_channels
from fairwatch.sums.layout import ALL_ROWS, SAMPLE_WEIGHT
from fairwatch.sums.view import View

_SPANS = 6


def sample_doubts(view: View) -> list[str]:
    layout = view.layout
    parts = _by_span(view, DAWN, NEVER).sum((1, 2))
    total = parts.sum(0)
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
    expected, found = _expected_and_found(view, parts)
    if (np.abs(found - expected) > SURE * np.sqrt(expected) + 0.3 * expected).any():
        doubts.append("some periods have far more known rows than others, so long windows lean on those periods")
    return doubts


def sample_lapsed(view: View, since: int, until: int) -> bool:
    """Whether part of the span has almost no known rows, and decisions there differ from those in the rest.

    The known rows then correct the guesses of a model that has changed, and the gap would be that of the other part.
    """
    parts = _by_span(view, since, until)
    expected, found = _expected_and_found(view, parts.sum((1, 2)))
    bare = (found < 0.25 * expected) & (expected > 20)
    # A regression has one channel, and no decisions to compare.
    if not bare.any() or parts.shape[2] < 2:
        return False
    # [with or without known rows, channel, all rows and then each guessed group]
    columns = [ALL_ROWS, *view.layout.first[0]]
    sums = np.array([parts[side].sum((0, 1))[:, columns] for side in (bare, ~bare)])
    rows, rates = sums.sum(1), divide(sums[:, 1::2].sum(1), sums.sum(1))
    se = np.sqrt(divide(rates * (1 - rates) + 1e-3, rows, otherwise=np.inf).sum(0))
    return bool((np.abs(rates[0] - rates[1]) > np.maximum(SURE * se, 0.01)).any())


def _by_span(view: View, since: int, until: int) -> Array:
    """Row counts over a few stretches that have about equally many: `[stretches, cells, channels, moments]`."""
    channels = counted_channels(view.channel_set, labelled=False)
    low, high = np.searchsorted(view.timeline.starts, [since, until])
    sums = view.fitted(view.timeline.sums[low:high])[:, :, channels]
    rows = sums[..., ALL_ROWS].sum((1, 2))
    span = np.minimum(divide((np.cumsum(rows) - rows) * _SPANS, rows.sum()).astype(int), _SPANS - 1)
    return np.array([sums[span == index].sum(0) for index in range(_SPANS)])


def _expected_and_found(view: View, parts: Array) -> tuple[Array, Array]:
    """Known rows in each stretch: if they were spread evenly, and as they are."""
    known = parts[:, view.layout.first[2]].sum()
    expected, found = (known * divide(parts[:, column], parts[:, column].sum()) for column in (ALL_ROWS, SAMPLE_WEIGHT))
    return expected, found
