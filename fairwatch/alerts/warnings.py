"""Warnings: a window's estimate is over a line, by more than noise explains."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from fairwatch.alerts.lines import Lines
from fairwatch.alerts.signal import Rule, Signal
from fairwatch.common.arrays import Array, divide
from fairwatch.common.normal import upper_quantile
from fairwatch.gaps.differences import Differences
from fairwatch.gaps.pairs import Pairs

# The chance of a false warning that one look at a full window may take, and a look that is the only one.
_FALSE_WARNING, _SINGLE_LOOK = 0.005, 0.025
_STRICTEST = 5.0
# A window that is still filling is looked at many times, which counts as this many whole windows.
_FILLING_LOOKS = 4


@dataclass
class Looks:
    """Several windows' looks end to end, so that one pass computes them all."""

    ends: Array
    slices: dict[str, slice]  # by window
    risks: Array  # each look's chance of a false warning
    live: bool

    @classmethod
    def of(cls, ends_by_window: dict[str, Array], windows_seen: Array | None, live: bool) -> "Looks":
        """The more windows have been looked at, the further chance strays, so each look may risk less."""
        risks = np.array([_SINGLE_LOOK])
        if windows_seen is not None:
            risks = _FALSE_WARNING / (1 + 4 * (windows_seen + (0 if live else _FILLING_LOOKS)))
        edges = pairwise(accumulate(map(len, ends_by_window.values()), initial=0))
        slices = {window: slice(*edge) for window, edge in zip(ends_by_window, edges, strict=True)}
        return cls(np.concatenate(list(ends_by_window.values())), slices, risks, live)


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

    def over(self, risks: Array) -> Array:
        bar = np.minimum(upper_quantile(risks / self.value.shape[1]), _STRICTEST)[:, None, None]
        over: Array = self.supported & (self.value >= self.line) & (self.value - self.usual >= bar * self.se)
        return over

    def under(self, keep_unsupported: bool) -> Array:
        """Well back under the line, so that a gap that sits on it does not flap."""
        under = (self.value < self.line - np.maximum(0.05 * self.line, 2.5 * self.se)) | (self.value <= self.calm)
        return np.where(self.supported, under, not keep_unsupported)

    def describe(self, signal: Signal, pairs: Pairs, look: int, warned: Array) -> None:
        """By the clearest of the differences that are warned about."""
        clarity = np.where(warned, divide(self.value - self.usual, self.se)[look], -np.inf)
        pair, direction = np.unravel_index(np.argmax(clarity), clarity.shape)
        signal.groups = pairs.groups(int(pair), bool(direction))
        signal.value, signal.baseline, signal.line = (
            None if array is None else float(np.broadcast_to(array, self.value.shape)[look, pair, direction])
            for array in (self.shown_value, self.shown_baseline, None if self.rule == "shift" else self.line)
        )


def held(before: Array, over: Array, under: Array) -> Array:
    """Whether each difference is warned about after each look: as the last look that decided left it."""
    last = np.maximum.accumulate(np.where(over | under, np.arange(len(over))[:, None, None], -1))
    return np.where(last >= 0, np.take_along_axis(over, np.maximum(last, 0), 0), before)


def checks(found: Differences, limit: float | None, lines: Lines | None, comparable: Array) -> Iterator[Check]:
    """`comparable` says at which looks the baseline applies."""
    shown = found.directed
    value, se, supported = shown - found.noise[..., None], found.se[..., None], found.supported[..., None]
    if limit is not None:
        # A gap known to sit within its limit must clearly leave that level, or every thin window would warn.
        usual = (
            lines.usual * (lines.supported & (lines.usual < limit) & comparable[:, None, None])
            if lines
            else np.zeros(1)
        )
        yield Check("limit", value, se, usual, np.array(limit), supported, np.array(0.6 * limit), shown, None)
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
    variance = found.rate_variances[:, cells.one, None]
    if proportion:
        # A rare outcome that dips by chance also looks less variable than it is.
        variance = variance * np.clip(divide(before * (1 - before), now * (1 - now), otherwise=np.inf), 1, 4)
    se = np.sqrt(variance + lines.found.rate_variances[0, cells.one, None])
    supported = (found.cell_supported & lines.found.cell_supported & comparable[:, None])[:, cells.one, None]
    # The floor is for a rate of a half. A rarer outcome varies less, so less counts as a change.
    line = lines.floor * (np.maximum(2 * np.sqrt(np.abs(before * (1 - before))), 0.25) if proportion else np.ones(1))
    return Check("shift", (now - before) * both_ways, se, np.zeros(1), line, supported, line / 4, now, before)
