"""Quick versions of the studies in `benchmarks/`."""

import numpy as np
import pytest

from benchmarks import harm, paging, sampled
from benchmarks.scored import ADULT_PROXIES, adult_log


def test_on_adult_a_sample_goes_further_with_proxies():
    _, _, gains, coverage = sampled.summary(sampled.trials(adult_log(), "sex", ADULT_PROXIES, 1000, 20))
    assert gains[0] >= 1.8
    assert coverage.mean() >= 0.93


@pytest.mark.parametrize("evidence", ["observed", "sampled", "latent"])
def test_rough_quiet_traffic_pages_the_literal_rule_but_not_ours(evidence):
    pages, _, literal = paging.quiet_run(evidence, 0.05, 0.074, per_minute=20, days=8, seed=0)
    assert (pages, literal) == (0, 1)


def test_a_tripled_gap_pages_within_half_an_hour():
    delays = [paging.minutes_to_page("observed", paging.HARMS["0.05 to 0.15"], seed) for seed in range(11)]
    assert 0 < np.median(delays) <= 30


def test_on_adult_denying_every_woman_pages_on_a_sample_and_warns_on_segments():
    assert "page" in harm.severities(harm.DESIGNS["sampled, 5% known"], 6, 0, denied=1.0)
    segments = harm.DESIGNS["latent, segments by BIC (the default)"]
    assert harm.severities(segments, 2, 0, denied=1.0)
    assert harm.severities(segments, 2, 0, factor=0.5)
    assert not harm.severities(segments, 2, 0)
