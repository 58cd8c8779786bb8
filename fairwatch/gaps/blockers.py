"""Conditions under which a rate would be computable but wrong."""

from dataclasses import dataclass

import numpy as np

from fairwatch.common.arrays import Array, divide
from fairwatch.gaps.moments import Periods
from fairwatch.gaps.rates import Rate
from fairwatch.sums.channels import CONFUSION, COUNT
from fairwatch.sums.layout import ALL_ROWS, SAMPLE_WEIGHT

# Below this ratio of label coverage between the two decisions, error rates describe the labelling, not the model.
LOPSIDED = 0.25
# Or when that ratio is this many times larger for one group than for the rest.
_UNEVEN = 1.4
SURE = 4.5


@dataclass
class Blocker:
    periods: Array  # of bool
    reason: str


def blockers(periods: Periods, rate: Rate) -> list[Blocker]:
    found = _coverage_blockers(periods) if rate.needs_both_decisions else []
    if periods.layout.weights == "corrected" and rate.proportion:
        reason = "the sample does not look random: a row's decision changes its chance of having a known group"
        found.append(Blocker(np.abs(_sampling_bias(periods)) > SURE, reason))
    return found


def blocked(periods: Periods, rate: Rate) -> Array:
    return np.asarray(np.any([np.zeros(len(periods), bool), *(item.periods for item in blockers(periods, rate))], 0))


def _coverage_blockers(periods: Periods) -> list[Blocker]:
    channels = periods.by_channel
    # Each is [decision, periods, known cells, moments].
    rows = channels[COUNT : COUNT + 2] + channels[COUNT + 2 : COUNT + 4]
    labelled = channels[CONFUSION : CONFUSION + 2] + channels[CONFUSION + 2 : CONFUSION + 4]
    all_rows, all_labelled = rows[..., ALL_ROWS].sum(-1), labelled[..., ALL_ROWS].sum(-1)
    if np.array_equal(all_rows, all_labelled) or not all_labelled.any():
        return []
    found = []
    for scarce, word in enumerate(("negative", "positive")):
        expected = all_rows[scarce] * divide(all_labelled[1 - scarce], all_rows[1 - scarce])
        bound = np.minimum(LOPSIDED * expected, expected - 3 * np.sqrt(np.abs(expected)))
        reason = f"few or no {word} decisions have a label, so error rates would describe which cases get one"
        found.append(Blocker(all_labelled[scarce] < bound, reason))
    own_rows, own_labelled = (
        sums[:, :, 1:][..., periods.layout.first[0]].reshape(2, len(periods), -1) for sums in (rows, labelled)
    )
    tilt, variance = _coverage_tilt(own_rows, own_labelled)
    rest, rest_variance = _coverage_tilt(all_rows[..., None] - own_rows, all_labelled[..., None] - own_labelled)
    uneven = np.abs(tilt - rest) > np.maximum(np.log(_UNEVEN), SURE * np.sqrt(variance + rest_variance))
    reason = "which decisions get a label differs between the groups, so their error rates cannot be compared"
    return [*found, Blocker(uneven.any(-1), reason)]


def _coverage_tilt(rows: Array, labelled: Array) -> tuple[Array, Array]:
    """The log of how much likelier a positive decision is to be labelled than a negative one, and its variance."""
    labelled = np.maximum(labelled, 0)
    overall = divide(labelled.sum(0), rows.sum(0))
    # A few rows at the group's overall coverage keep an empty cell from looking extreme.
    rows, labelled = np.maximum(rows, labelled) + 2 / np.maximum(overall, 1e-6), labelled + 2
    logs = np.log(labelled / rows)
    return logs[1] - logs[0], (1 / labelled - 1 / rows).sum(0).clip(0)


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
