"""Runs the sequential detectors of one view over its steps, and words their switches as signals."""

from collections.abc import Iterator

import numpy as np

from fairwatch.alerts.claims import Claim, difference_claim, ratio_claim
from fairwatch.alerts.evidence import BETS, crossings, log_payoffs
from fairwatch.alerts.memory import recall
from fairwatch.alerts.rules import Rules, Scope
from fairwatch.alerts.signal import Signal
from fairwatch.common.arrays import Array, divide
from fairwatch.gaps.blockers import blocked
from fairwatch.gaps.differences import differences
from fairwatch.gaps.moments import Periods
from fairwatch.gaps.rates import RATES, Rate

# Of the model's allowance of false pages, an intersection gets this much for each 1 that an attribute gets.
_CROSS_WEIGHT = 0.25
# Of an attribute's allowance. Most goes to the difference that needs no labels, as it is the first to show harm.
_DECISIONS, _RATIO, _LABELS = 0.5, 0.15, 0.35
_ONSET_CANDIDATES = 48


def pages(rules: Rules, starts: Array, ends: Array, stragglers: Array | None) -> list[Signal]:
    scope, view, frozen_at = rules.scope, rules.view, rules.baseline_end
    claims = list(_claims(rules))
    if frozen_at is None or not claims or ends[-1] <= frozen_at:
        return []
    starts, ends = np.maximum(starts, frozen_at)[ends > frozen_at], ends[ends > frozen_at]
    sums, comparable = view.fitted(view.timeline.between(starts, ends)), scope.unchanged_at(ends)
    sums[~comparable] = 0
    on_time = with_late = Periods(view, sums)
    if stragglers is not None and comparable[0]:
        with_late = Periods(view, np.concatenate([sums[:1] + view.fitted(stragglers), sums[1:]]))
    signals: list[Signal] = []
    for claim in claims:
        # Late labels lean towards the slower outcome. Rates within one label do not mind, but the others would.
        minds = claim.rate.needs_labels and not claim.rate.needs_both_decisions
        signals += _detect(rules, claim, on_time if minds else with_late, ends - starts, ends)
    return signals


def _claims(rules: Rules) -> Iterator[Claim]:
    for rate in rules.rates:
        if rules.baseline and rules.scope.may_page(rate):
            lines = rules.lines[rate.metric]
            yield difference_claim(rate, rules.pairs, lines, limit_may_page=rules.view.evidence != "latent")
            if rate.metric == "demographic_parity":
                yield ratio_claim(rate, rules.pairs, lines, rules.baseline, rules.scope.model.favourable == "positive")


def _allowance(scope: Scope, claim: Claim) -> float:
    """Each pair's share of the model's false pages. Its two directions cannot both sit at their lines."""
    share = 1 / (len(scope.model.attributes) + _CROSS_WEIGHT * len(scope.model.crosses))
    if scope.view.crossed:
        share *= _CROSS_WEIGHT
    elif claim.rate.needs_labels:
        peers: list[Rate] = [rate for rate in RATES[scope.view.channel_set] if rate.needs_labels]
        share *= _LABELS / sum(len(rate.patterns) for rate in peers if scope.may_page(rate))
    else:
        share *= _RATIO if claim.relative else _DECISIONS
    return share / max(int(claim.supported.sum()), 1)


def _detect(rules: Rules, claim: Claim, steps: Periods, lengths: Array, ends: Array) -> Iterator[Signal]:
    scope, shape = rules.scope, (len(claim.pairs), len(claim.signs))
    gain, cost = log_payoffs(steps.moments(claim.rate), claim)
    wealth = recall(rules.memory.wealth, claim.key, claim.pairs, np.zeros((*shape, len(BETS))))
    paging = recall(rules.memory.paging, claim.key, claim.pairs, np.zeros(shape, bool))
    weights = np.maximum(lengths, scope.calendar.grain) * (
        _allowance(scope, claim) / scope.model.alerts.false_page_interval
    )
    was_paging = bool(paging.any())
    for step, switched in crossings(gain, cost, weights, wealth, paging):
        if paging.any() == was_paging:
            continue
        end = int(ends[step])
        signal = Signal(
            end + scope.calendar.lag, rules.view.attribute, claim.rate.metric, "baseline", "page", not was_paging
        )
        signal.relative = claim.relative
        if signal.on:
            pair, contrast = np.argwhere(switched & paging)[0]
            if not _describe(signal, rules, claim, int(pair), int(contrast) % claim.line.shape[1], end):
                paging[:] = False
                continue
        was_paging = signal.on
        yield signal


def _describe(signal: Signal, rules: Rules, claim: Claim, index: int, direction: int, end: int) -> bool:
    """Dates the change by the stretch up to `end` that is most clearly past it, and measures it there.

    False if the gap is blocked there: one step is too small to show that labels or a sample are lopsided.
    """
    timeline, lines, page_line = rules.view.timeline, rules.lines[signal.metric], claim.line[index, direction]
    reverse, pair = divmod(index, len(rules.pairs))
    if claim.relative:
        direction = int(bool(reverse) == (rules.scope.model.favourable == "positive"))
    starts = timeline.starts[(timeline.starts >= (rules.baseline_end or 0)) & (timeline.starts < end)]
    starts = starts if len(starts) else np.array([end])
    onsets = starts[-np.unique(np.geomspace(1, len(starts), _ONSET_CANDIDATES).round().astype(int))]
    periods = Periods(rules.view, timeline.between(onsets, np.full(len(onsets), end)))
    rate = next(rate for rate in rules.rates if rate.metric == signal.metric)
    found = differences(periods, rate, rules.pairs[pair : pair + 1], rules.scope.model.min_support)
    values, usual = found.directed[:, 0, direction], lines.usual[pair, direction]
    past_halfway = values - (usual + page_line) / 2
    if claim.factor is not None:
        cells = [claim.pairs.one[index], claim.pairs.other[index]]
        now, before = periods.moments(claim.rate).rates[0][:, cells], claim.baseline.rates[0, 0, cells]
        contrast = np.array([claim.factor[index], -1])
        past_halfway = now @ contrast - (before @ contrast + page_line) / 2
    withheld = blocked(periods, rate)
    best = int(np.argmax(np.where(found.supported[:, 0] | withheld, divide(past_halfway, found.se[:, 0]), -np.inf)))
    if withheld[best]:
        return False
    signal.groups, signal.onset = rules.pairs.groups(pair, bool(direction)), int(onsets[best])
    signal.value, signal.baseline = float(values[best]), float(lines.found.directed[0, pair, direction])
    if claim.relative:
        signal.ratios = [max(float(divide(rates[1], rates[0])), 0.0) for rates in (before, now[best])]
        signal.worse_off = claim.pairs.groups(index, False)[1]
        return True
    signal.line = float(lines.above(usual))
    if page_line == lines.limit and page_line < signal.line and signal.value - 3 * found.se[best, 0] < signal.line:
        signal.rule, signal.line = "limit", lines.limit
    return True
