"""Which spans of time a monitor's row sample has to serve."""

from collections.abc import Iterable

from fairwatch.alerts.baseline import Baseline
from fairwatch.alerts.signal import Signal
from fairwatch.attribution.sample import FILE_SPAN, Needs, Span
from fairwatch.common.times import DAWN, NEVER
from fairwatch.config.model import Model
from fairwatch.engine.lanes import Lane
from fairwatch.gaps.rates import RATES
from fairwatch.sums.calendar import Calendar

# Rows that wait for their labels are spread over the whole of `mature_after`, and an incident is a small part of it.
_DRAWS_AWAITING_LABELS = 6
_NEED_LABELS = {rate.metric for rates in RATES.values() for rate in rates if rate.needs_labels}


def baseline_span(baseline: Baseline) -> Span | None:
    if baseline.from_file:
        return FILE_SPAN
    return (baseline.edges[0], baseline.edges[1]) if baseline.edges else None


def signal_span(model: Model, signal: Signal) -> Span:
    """The rows that a signal speaks of. If it needs labels, they are `mature_after` older than itself."""
    calendar = Calendar.of(model, signal.metric in _NEED_LABELS)
    if signal.window == "all":
        return DAWN + 1, signal.time + 1
    until = calendar.open_bucket_end(signal.time - 1)
    if signal.onset is not None:
        return signal.onset, until
    return until - calendar.windows.get(signal.window or "", min(calendar.windows.values())), until


def needs_of(
    model: Model, lanes: list[Lane], sampled_fields: list[str], waiting: Iterable[Signal], size: int, now: int
) -> Needs:
    pins = {signal_span(model, signal): 1 for signal in waiting}
    if lag := model.labels.mature_after:
        pins[now - lag - max(lag // 4, model.shortest_window), NEVER] = _DRAWS_AWAITING_LABELS
    baselines = {span for lane in lanes for watch in lane.watches if (span := baseline_span(watch.baseline))}
    return Needs(size, pins, baselines, sampled_fields, now, model.keeps("rows"))
