"""Normal quantiles, without the cost of importing scipy.stats."""

from statistics import NormalDist

import numpy as np

from fairwatch.common.arrays import Array

Z95 = NormalDist().inv_cdf(0.975)
_TAILS = np.linspace(-40, np.log(0.5), 400)
_QUANTILES = np.array([-NormalDist().inv_cdf(tail) for tail in np.exp(_TAILS)])


def upper_quantile(tail: Array | float) -> Array:
    """The z that a standard normal exceeds with probability `tail`, to three decimals."""
    return np.asarray(np.interp(np.log(tail), _TAILS, _QUANTILES))
