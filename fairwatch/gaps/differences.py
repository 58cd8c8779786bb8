"""Signed differences between cells, with delta-method standard errors and what supports them."""

from dataclasses import dataclass

import numpy as np

from fairwatch.common.arrays import Array, divide
from fairwatch.gaps.blockers import blocked
from fairwatch.gaps.moments import Moments, Periods, spread
from fairwatch.gaps.pairs import Pairs
from fairwatch.gaps.rates import UU, UV, VV, Rate

MIN_KNOWN_ROWS = 5
# The mean of sqrt(max(z^2 - 1, 0)) for a standard normal z.
_NOISE_LEFT = 0.35


@dataclass
class Differences:
    """Per period: `[periods, pairs]`, and for the cells `[periods, cells]`.

    For a stratified rate the value is a mean of absolute differences, so it has no sign, and noise pushes it up.
    """

    value: Array
    se: Array
    supported: Array
    noise: Array  # the most that noise adds to the value, on average
    shrinkage: Array  # what was already taken off for noise
    rates: Array
    rate_variances: Array
    cell_supported: Array
    signed: bool

    @property
    def directed(self) -> Array:
        """`[periods, pairs, directions]`: how far the first cell is above the second, and the reverse."""
        return np.stack([self.value, -self.value], -1) if self.signed else self.value[..., None]


def differences(
    periods: Periods, rate: Rate, pairs: Pairs, min_support: int, moments: Moments | None = None
) -> Differences:
    moments = moments or periods.moments(rate)
    r, v, one, other = moments.rates, moments.v, pairs.one, pairs.other
    variances = divide(np.maximum(spread(moments.squares, r, r), 0) + _allowance(moments, rate), v * np.abs(v))
    covariances = divide(spread(moments.second(one, other), r[..., one], r[..., other]), v[..., one] * v[..., other])
    return _combined(periods, rate, pairs, min_support, moments, r, variances, covariances)


def regression_differences(periods: Periods, rate: Rate, pairs: Pairs, min_support: int) -> Differences:
    """Rates from regressing the outcome on the group probabilities, where `differences` weights by them.

    This one is right when the proxies act on the outcome only through the group, and the other when the group acts
    only through the proxies.
    """
    moments, groups = periods.moments(rate), periods.layout.groups
    cells = np.arange(moments.v.shape[-1] - 1).reshape(-1, groups)
    rows, columns = np.repeat(cells, groups, axis=1).ravel(), np.tile(cells, groups).ravel()
    gram = moments.second(rows, columns)[VV - UU].reshape(*moments.v.shape[:2], -1, groups, groups)
    inverse = np.linalg.inv(gram + 1e-6 * np.eye(groups))
    fitted = (inverse @ moments.first[UV][..., :-1].reshape(*gram.shape[:-1], 1)).reshape(*gram.shape[:2], -1)
    overall = moments.rates[..., -1:]
    noise = divide(np.maximum(spread(moments.squares[..., -1:], overall, overall), 0) + 1, moments.v[..., -1:])
    own = np.diagonal(inverse, axis1=-1, axis2=-2).reshape(fitted.shape)
    variances = noise * np.concatenate([own, divide(1, moments.v[..., -1:])], -1)
    (home, mine), (other_home, theirs) = divmod(pairs.one, groups), divmod(pairs.other, groups)
    covariances = noise * inverse[:, :, home, mine, theirs] * (home == other_home)
    rates = np.concatenate([fitted, overall], -1)
    return _combined(periods, rate, pairs, min_support, moments, rates, variances, covariances)


def _allowance(moments: Moments, rate: Rate) -> Array | float:
    """As if a row or two had gone the other way. Without it, 0 of 30 would have no uncertainty at all."""
    if not rate.proportion:
        return 0.0
    weight = np.maximum(divide(moments.v[..., -1:], moments.known[..., -1:]), 1)
    allowance: Array = (0.5 if rate.stratified else 2.0) * np.maximum(weight**2 * 0.35, 1)
    return allowance


def _combined(
    periods: Periods,
    rate: Rate,
    pairs: Pairs,
    min_support: int,
    moments: Moments,
    rates: Array,
    variances: Array,
    covariances: Array,
) -> Differences:
    one, other = pairs.one, pairs.other
    value = rates[..., one] - rates[..., other]
    variance = np.maximum(variances[..., one] + variances[..., other] - 2 * covariances, 0)
    # The tolerance keeps a sum of guessed weights from missing the bound by rounding.
    enough = (moments.v.sum(0) > min_support - 1e-6) & (moments.known.sum(0) > min(MIN_KNOWN_ROWS, min_support) - 1e-6)
    enough &= ~blocked(periods, rate)[:, None]
    supported = enough[:, one] & enough[:, other]
    if not rate.stratified:
        none = np.zeros_like(value[0])
        return Differences(value[0], np.sqrt(variance[0]), supported, none, none, rates[0], variances[0], enough, True)
    usable = np.where((moments.known > 0.5) & (moments.v > 0.5), moments.v, 0)
    overlap = divide(usable[..., one] * usable[..., other], usable[..., one] + usable[..., other])
    weights = divide(overlap, overlap.sum(0))
    shrunk = (weights * np.sqrt(np.maximum(value**2 - variance, 0))).sum(0)
    return Differences(
        value=shrunk,
        se=np.sqrt((weights**2 * variance).sum(0)),
        supported=supported & (overlap.sum(0) >= min_support / 6),
        noise=_NOISE_LEFT * (weights * np.sqrt(variance)).sum(0),
        shrinkage=(weights * np.abs(value)).sum(0) - shrunk,
        rates=divide(moments.u.sum(0), moments.v.sum(0)),
        rate_variances=divide((variances * moments.v**2).sum(0), moments.v.sum(0) ** 2),
        cell_supported=enough,
        signed=False,
    )
