"""Sequential evidence that a difference is over its line: a Shiryaev-Roberts e-detector on disjoint steps.

Each step gives a statistic whose mean is not positive while the difference is at or under the line. A bet on it
starts at every step, weighted by the step's length in time. Without a real change their total grows no faster
than time passes, so it takes at least `T` on average to reach `T`.
"""

from collections.abc import Iterator

import numpy as np

from fairwatch.alerts.claims import Claim
from fairwatch.common.arrays import Array, divide
from fairwatch.gaps.moments import Moments, spread
from fairwatch.gaps.rates import UU, UV, VV

# The excesses over the line that are bet on, as shares of `Claim.unit`.
BETS = np.array([0.015, 0.04, 0.09, 0.22])
# Old bets fade, and a step's weight is capped, so that time passing can never page without this much evidence.
_LEAST_EVIDENCE, _MAX_WEIGHT, _LONGEST_MEMORY = 30, 1e-3, 500
# The same detector, betting the other way, ends a page: about this many steps pass before it does so wrongly.
_STEPS_TO_FALSE_END = 2000
_CHUNK = 256


def log_payoffs(steps: Moments, claim: Claim) -> tuple[Array, Array]:
    """Each bet's gain and its cost, both `[steps, pairs, contrasts, bets]`.

    A bet that the contrast is over the line pays `exp(gain - cost)`, and one that it is under, `exp(-gain - cost)`.
    """
    base, line = claim.baseline, claim.line
    _, base_mass, base_variance, base_scale = _statistic(base, claim, base.rates)
    # Centres follow the overall rate, which may move for all groups at once.
    lead, mass, variance, scale = _statistic(steps, claim, base.rates + steps.rates[..., -1:] - base.rates[..., -1:])
    sizes = BETS * claim.unit
    usual_variance = divide(base_variance, base_scale)[0, :, None, None]
    if claim.rate.proportion:
        # Near a rate of 0 or 1, one row is many standard deviations; bet as if the rate had already moved.
        usual_variance = np.maximum(usual_variance, np.minimum(sizes + line[..., None], 0.25))
    stake = sizes * divide(divide(base_mass, base_scale)[0, :, None, None], usual_variance) * claim.supported[..., None]
    excess = np.tensordot(lead, claim.signs, (0, 1)) - line * mass[..., None]
    # Delyon's bound: a third of the seen variance and two thirds of the expected one, whatever the tails.
    seen = variance[..., None, None]
    bound = np.maximum(seen, (seen + 2 * usual_variance * scale[..., None, None]) / 3)
    return stake * excess[..., None], stake**2 / 2 * bound


def _statistic(moments: Moments, claim: Claim, centres: Array) -> tuple[Array, Array, Array, Array]:
    """Cross-multiplied rates, which need no division by a small count and so stay unbiased in tiny cells.

    `lead / mass` estimates the contrast. `lead` is per stratum; `variance` is that of its sum, and `scale` is what
    that variance would be if a single row's were 1.
    """
    one, other, factor = claim.pairs.one, claim.pairs.other, 1.0 if claim.factor is None else claim.factor
    per_row = divide(moments.inflation > 0, moments.v[..., -1:])
    mine, theirs = moments.v[..., one] * per_row, moments.v[..., other] * per_row * factor
    own, others, shared = moments.squares[..., one], moments.squares[..., other], moments.second(one, other)
    # A row that has weight in both cells must not be compared with itself.
    lead = moments.u[..., one] * theirs - moments.u[..., other] * mine + (1 - factor) * shared[UV - UU] * per_row
    mass = mine * moments.v[..., other] - shared[VV - UU] * per_row
    a, b = centres[..., one], centres[..., other]
    on_own, on_others, on_shared = theirs**2, mine**2, 2 * mine * theirs
    variance = on_own * spread(own, a, a) + on_others * spread(others, b, b) - on_shared * spread(shared, a, b)
    scale = on_own * own[VV - UU] + on_others * others[VV - UU] - on_shared * shared[VV - UU]
    return lead, mass.sum(0), np.maximum(variance, 0).sum(0), np.maximum(scale, 0).sum(0)


def crossings(gain: Array, cost: Array, weights: Array, wealth: Array, paging: Array) -> Iterator[tuple[int, Array]]:
    """Runs the detectors, updating `wealth` `[pairs, contrasts, bets]` and `paging` `[pairs, contrasts]` in place.

    `weights` are the steps' lengths as shares of the time allowed between false pages. Yields each step at which
    contrasts switched, and which they were.
    """
    weights = np.minimum(weights, _MAX_WEIGHT)
    fades = 1 - np.maximum(1 / _LONGEST_MEMORY, _LEAST_EVIDENCE * weights)
    done = 0
    while done < len(gain):
        span, ending = slice(done, done + _CHUNK), paging[..., None]
        payoffs = np.exp(np.clip(np.where(ending, -gain[span], gain[span]) - cost[span], -50, 50))
        stakes = payoffs * np.where(ending, 1 / _STEPS_TO_FALSE_END, weights[span, None, None, None])
        payoffs *= np.where(ending, 1, fades[span, None, None, None])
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
