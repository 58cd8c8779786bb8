"""Conditions under which a rate would be computable but wrong."""

from dataclasses import dataclass

import numpy as np

from fairwatch.common.arrays import Array, divide
from fairwatch.gaps.moments import Periods
from fairwatch.gaps.rates import Rate
from fairwatch.sums.channels import CONFUSION, COUNT
from fairwatch.sums.layout import ALL_ROWS, SAMPLE_WEIGHT

# Below this ratio of label coverage between the two decisions, error rates describe the labelling, not the model.
_LOPSIDED = 0.25
SURE = 4.5


@dataclass
class Blocker:
    periods: Array  # of bool
    reason: str


def blockers(periods: Periods, rate: Rate) -> list[Blocker]:
    found = []
    if rate.needs_both_decisions:
        rows, labelled = label_coverage(periods)
        for scarce, word in enumerate(("negative", "positive")):
            expected = rows[scarce] * divide(labelled[1 - scarce], rows[1 - scarce])
            blocked = (labelled[scarce] < _LOPSIDED * expected) & (
                labelled[scarce] < expected - 3 * np.sqrt(np.abs(expected))
            )
            reason = f"few or no {word} decisions have a label, so error rates would describe which cases get one"
            found.append(Blocker(blocked, reason))
    if periods.layout.weights == "corrected" and rate.proportion:
        reason = "the sample does not look random: a row's decision changes its chance of having a known group"
        found.append(Blocker(np.abs(_sampling_bias(periods)) > SURE, reason))
    return found


def label_coverage(periods: Periods) -> tuple[Array, Array]:
    """Rows and labelled rows, each `[decision, periods]`."""
    totals = periods.by_channel[: CONFUSION + 4, :, :, ALL_ROWS].sum(-1)
    return totals[COUNT : COUNT + 2] + totals[COUNT + 2 : COUNT + 4], totals[CONFUSION : CONFUSION + 2] + totals[
        CONFUSION + 2 :
    ]


def _sampling_bias(periods: Periods) -> Array:
    """A z score for the sample's share of positive decisions against that of all rows."""
    totals = periods.by_channel[COUNT : COUNT + 4].sum(2)
    by_decision = totals[:2] + totals[2:]
    rows, weight = by_decision[..., ALL_ROWS], by_decision[..., SAMPLE_WEIGHT]
    known = by_decision[..., periods.layout.first[2]].sum(-1)
    share = divide(rows[1], rows.sum(0))
    # With stated sampling rates, a decision's known rows each stand for more or fewer rows.
    typical = np.where(known > 0.5, divide(weight, known), divide(weight.sum(0), known.sum(0)))
    variance = divide(share * (1 - share) * ((1 - share) * typical[1] + share * typical[0]), weight.sum(0))
    excess = np.maximum(np.abs(divide(weight[1], weight.sum(0)) - share) - divide(1, known.sum(0)), 0)
    return divide(excess * (known.sum(0) > 0.5), np.sqrt(np.maximum(variance, 0)))
