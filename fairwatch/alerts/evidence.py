"""Sequential evidence that a difference is over its line: a Shiryaev-Roberts e-detector on disjoint steps.

Each step gives a statistic whose mean is not positive while the difference is at or under the line. A bet on it
starts at every step, weighted by the step's length in time. Without a real change their total grows no faster
than time passes, so it takes at least `T` on average to reach `T`.
"""

from collections.abc import Iterator

import numpy as np

from fairwatch.alerts.lines import Lines
from fairwatch.common.arrays import Array, divide
from fairwatch.gaps.moments import Moments, spread
from fairwatch.gaps.pairs import Pairs
from fairwatch.gaps.rates import UU, VV, Rate

# The excesses over the line that are bet on, as shares of `Lines.unit`.
BETS = np.array([0.015, 0.04, 0.09, 0.22])
# Old bets fade, and a step's weight is capped, so that time passing can never page without evidence.
_FADE = 1 - 1 / 500
_MAX_WEIGHT = 1 / (500 * 200)
# The same detector, betting the other way, ends a page: about this many steps pass before it does so wrongly.
_STEPS_TO_FALSE_END = 2000
_CHUNK = 256


def log_payoffs(steps: Moments, rate: Rate, pairs: Pairs, lines: Lines, line: Array) -> tuple[Array, Array]:
    """Each bet's gain and its cost, both `[steps, pairs, contrasts, bets]`.

    A bet that the difference is over the line pays `exp(gain - cost)`, and one that it is under, `exp(-gain - cost)`.
    """
    signs = np.concatenate([rate.patterns, -rate.patterns])
    base = lines.moments
    _, base_mass, base_variance, base_scale = _statistic(base, pairs, base.rates)
    # Centres follow the overall rate, which may move for all groups at once.
    lead, mass, variance, scale = _statistic(steps, pairs, base.rates + steps.rates[..., -1:] - base.rates[..., -1:])
    sizes = BETS * lines.unit
    usual_variance = divide(base_variance, base_scale)[0, :, None, None]
    if rate.proportion:
        # Near a rate of 0 or 1, one row is many standard deviations; bet as if the rate had already moved.
        usual_variance = np.maximum(usual_variance, np.minimum(sizes + line[..., None], 0.25))
    stake = sizes * divide(divide(base_mass, base_scale)[0, :, None, None], usual_variance) * lines.supported[..., None]
    excess = np.einsum("cb,btp->tpc", signs, lead) - line * mass[..., None]
    # Delyon's bound: a third of the seen variance and two thirds of the expected one, whatever the tails.
    seen = variance[..., None, None]
    bound = np.maximum(seen, (seen + 2 * usual_variance * scale[..., None, None]) / 3)
    return stake * excess[..., None], stake**2 / 2 * bound


def _statistic(moments: Moments, pairs: Pairs, centres: Array) -> tuple[Array, Array, Array, Array]:
    """Cross-multiplied rates, which need no division by a small count and so stay unbiased in tiny cells.

    `lead / mass` estimates the difference. `lead` is per stratum; `variance` is that of its sum, and `scale` is what
    that variance would be if a single row's were 1.
    """
    one, other = pairs.one, pairs.other
    rows = moments.v[..., -1:]
    mine, theirs = divide(moments.v[..., one], rows), divide(moments.v[..., other], rows)
    own, others, shared = moments.squares[..., one], moments.squares[..., other], moments.second(one, other)
    lead = moments.u[..., one] * theirs - moments.u[..., other] * mine
    mass = mine * moments.v[..., other] - divide(shared[VV - UU], rows)
    a, b = centres[..., one], centres[..., other]
    variance = theirs**2 * spread(own, a, a) + mine**2 * spread(others, b, b) - 2 * mine * theirs * spread(shared, a, b)
    scale = theirs**2 * own[VV - UU] + mine**2 * others[VV - UU] - 2 * mine * theirs * shared[VV - UU]
    informed = moments.inflation > 0
    return (
        lead * informed,
        (mass * informed).sum(0),
        np.maximum(variance * informed, 0).sum(0),
        np.maximum(scale * informed, 0).sum(0),
    )


def crossings(gain: Array, cost: Array, weights: Array, wealth: Array, paging: Array) -> Iterator[tuple[int, Array]]:
    """Runs the detectors, updating `wealth` `[pairs, contrasts, bets]` and `paging` `[pairs, contrasts]` in place.

    `weights` are the steps' lengths as shares of the time allowed between false pages. Yields each step at which
    contrasts switched, and which they were.
    """
    weights = np.minimum(weights, _MAX_WEIGHT)
    done = 0
    while done < len(gain):
        span, ending = slice(done, done + _CHUNK), paging[..., None]
        payoffs = np.exp(np.clip(np.where(ending, -gain[span], gain[span]) - cost[span], -50, 50))
        stakes = payoffs * np.where(ending, 1 / _STEPS_TO_FALSE_END, weights[span, None, None, None])
        payoffs *= np.where(ending, 1, _FADE)
        held = wealth
        with np.errstate(over="ignore"):
            for payoff, stake in zip(payoffs, stakes, strict=True):
                stake += payoff * held
                held = stake
            crossed = stakes.sum(-1) >= len(BETS)
        first = int(np.argmax(crossed.any((1, 2)))) if crossed.any() else len(stakes) - 1
        wealth[:] = np.where(crossed[first, ..., None], 0, stakes[first])
        paging ^= crossed[first]
        if crossed[first].any():
            yield done + first, crossed[first]
        done += first + 1
