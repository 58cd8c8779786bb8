"""Warnings: a window's estimate is over a line, by more than noise explains."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairwatch.alerts.lines import Lines
from fairwatch.alerts.signal import Rule
from fairwatch.common.arrays import Array
from fairwatch.common.normal import upper_quantile
from fairwatch.gaps.differences import Differences
from fairwatch.gaps.pairs import Pairs

_FALSE_WARNING = 0.005
_STRICTEST = 5.0


@dataclass
class Check:
    """One rule on one window, at several looks. Arrays broadcast to `[looks, pairs, directions]`."""

    rule: Rule
    value: Array
    se: Array
    usual: Array  # what the value must stand clear of
    line: Array
    supported: Array
    calm: Array  # at or below this, the warning clears however noisy the window is
    shown_value: Array
    shown_baseline: Array | None

    def states(self, before: Array, windows_seen: Array, keep_unsupported: bool) -> Array:
        """Whether each difference is warned about after each look.

        The more windows and pairs have been looked at, the further chance alone strays, so the bar rises with them.
        Clearing needs the value well back under the line, so a gap that sits on it does not flap.
        """
        tail = _FALSE_WARNING / (self.value.shape[1] * (1 + 4 * windows_seen))
        bar = np.minimum(upper_quantile(tail), _STRICTEST)[:, None, None]
        over = self.supported & (self.value >= self.line) & (self.value - self.usual >= bar * self.se)
        if not (before.any() or over.any()):
            return over
        under = (self.value < self.line - np.maximum(0.05 * self.line, 2.5 * self.se)) | (self.value <= self.calm)
        decided = over | np.where(self.supported, under, not keep_unsupported)
        last = np.maximum.accumulate(np.where(decided, np.arange(len(over))[:, None, None], -1))
        return np.where(last >= 0, np.take_along_axis(over, np.maximum(last, 0), 0), before)


def checks(found: Differences, limit: float | None, lines: Lines | None, comparable: Array) -> Iterator[Check]:
    """`comparable` says at which looks the baseline applies."""
    shown = found.directed
    value, se, supported = shown - found.noise[..., None], found.se[..., None], found.supported[..., None]
    if limit is not None:
        yield Check("limit", value, se, np.zeros(1), np.array(limit), supported, np.array(0.6 * limit), shown, None)
    if lines:
        line, usable = lines.above(lines.usual), supported & lines.supported & comparable[:, None, None]
        calm = lines.usual + 0.25 * (line - lines.usual)
        yield Check(
            "baseline", value, np.hypot(se, lines.se), lines.usual, line, usable, calm, shown, lines.found.directed[0]
        )


def shift_check(found: Differences, lines: Lines, cells: Pairs, comparable: Array, proportion: bool) -> Check:
    """Each segment's own rate against its baseline: harm spread over segments leaves their gaps as they were."""
    now, before = found.rates[:, cells.one, None], lines.found.rates[0, cells.one, None]
    both_ways = np.array([1, -1])
    se = np.sqrt(found.rate_variances[:, cells.one] + lines.found.rate_variances[0, cells.one])[..., None]
    supported = (found.cell_supported & lines.found.cell_supported & comparable[:, None])[:, cells.one, None]
    # The floor is for a rate of a half. A rarer outcome varies less, so less counts as a change.
    line = lines.floor * (np.maximum(2 * np.sqrt(np.abs(before * (1 - before))), 0.25) if proportion else np.ones(1))
    return Check("shift", (now - before) * both_ways, se, np.zeros(1), line, supported, line / 4, now, before)
