"""Turns the rules' signals into alerts and incidents, and keeps their history."""

from dataclasses import dataclass, field, replace
from typing import Any

from fairwatch.alerts.signal import Signal
from fairwatch.alerts.wording import summary
from fairwatch.common.persist import stored
from fairwatch.common.times import DAWN, DAY, format_instant, parse_duration

_MAX_ALERTS = 5000
# A warning that returns within this many windows, or a day, then has to stay away that long before it ends.
_PATIENT_WINDOWS = 24


@stored
@dataclass
class Waiver:
    attribute: str
    metric: str | None  # None waives them all
    until: int
    reason: str

    def describe(self) -> dict[str, Any]:
        return {
            "attribute": self.attribute,
            "metric": self.metric,
            "until": format_instant(self.until),
            "reason": self.reason,
        }

    def covers(self, signal: Signal, time: int) -> bool:
        mine, theirs = set(self.attribute.split("*")), set(signal.attribute.split("*"))
        # Its intersections show the same harm, and would keep the page open.
        through_a_cell = (
            signal.severity == "page"
            and mine < theirs
            and self.metric in (None, "demographic_parity", "mean_prediction")
        )
        own = through_a_cell or (mine == theirs and self.metric in (None, signal.metric))
        return own and time < self.until and signal.rule != "groups_changed"


@stored
@dataclass
class Alert:
    number: int  # counts up within a model, and is the same when the rows are replayed
    incident: int  # the number of the incident's first alert
    signal: Signal  # as it was when raised
    ended: int | None = None
    also: list[str] = field(default_factory=list)  # for a page, what else showed the same incident
    patience: int = 0
    ends_at: int | None = None  # when it will end, if nothing raises it again
    causes: list[dict[str, Any]] = field(default_factory=list)

    def describe(self) -> dict[str, Any]:
        signal = self.signal
        return {
            "id": self.number,
            "incident": self.incident,
            **{name: getattr(signal, name) for name in ("attribute", "metric", "rule", "severity", "window", "groups")},
            **{name: getattr(signal, name) for name in ("value", "baseline", "line")},
            "started": format_instant(signal.time),
            "ended": None if self.ended is None else format_instant(self.ended),
            "onset": None if signal.onset is None else format_instant(signal.onset),
            "summary": summary(signal),
            "also": self.also,
            "causes": self.causes,
        }


@stored
@dataclass
class AlertBook:
    """An attribute has at most one open page, and one open warning for each metric and rule."""

    alerts: list[Alert] = field(default_factory=list)
    holding: dict[tuple[str, ...], Signal] = field(default_factory=dict)
    waivers: list[Waiver] = field(default_factory=list)
    raised: int = 0

    @property
    def open(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.ended is None]

    def apply(self, signals: list[Signal], clock: int) -> None:
        """Signals of one moment take effect together, so a warning that passes between windows stays one alert."""
        moments: dict[int, list[Signal]] = {}
        for signal in signals:
            moments.setdefault(signal.time, []).append(signal)
        for waiver in self.waivers:
            if waiver.until <= clock:
                moments.setdefault(waiver.until, [])
        for time, together in sorted(moments.items()):
            for signal in together:
                if signal.on:
                    self.holding[signal.source] = signal
                else:
                    self.holding.pop(signal.source, None)
            self._reconcile(time)
        self._end_overdue(clock)
        self.waivers = [waiver for waiver in self.waivers if waiver.until > clock]

    def waive(self, waiver: Waiver, clock: int) -> None:
        """Replaces any waiver of the same gap, so one that ends now lifts it."""
        others = [old for old in self.waivers if (old.attribute, old.metric) != (waiver.attribute, waiver.metric)]
        self.waivers = [*others, waiver] if waiver.until > clock else others
        self._reconcile(clock, at_once=waiver.attribute)

    def release(self, attribute: str, clock: int) -> None:
        """Forget what held an attribute's alerts, as its rules start afresh."""
        self.holding = {key: signal for key, signal in self.holding.items() if signal.attribute != attribute}
        self._reconcile(clock, at_once=attribute)

    def expire(self, before: int) -> None:
        ended = [alert for alert in self.alerts if alert.ended is not None and alert.ended >= before]
        self.alerts = sorted(ended[-_MAX_ALERTS:] + self.open, key=lambda alert: alert.number)

    def _end_overdue(self, time: int) -> None:
        for alert in self.open:
            if alert.ends_at is not None and alert.ends_at <= time:
                alert.ended = max(alert.ends_at, alert.signal.time)

    def _reconcile(self, time: int, at_once: str | None = None) -> None:
        self._end_overdue(time)
        current = {_identity(alert.signal): alert for alert in self.open}
        live = [
            signal for signal in self.holding.values() if not any(item.covers(signal, time) for item in self.waivers)
        ]
        paged = [alert.signal.attribute for alert in current.values() if alert.signal.severity == "page"]
        wanted: dict[tuple[str, ...], list[Signal]] = {}
        for signal in sorted(live, key=lambda signal: "*" in signal.attribute):
            identity = _identity(signal)
            if signal.severity == "page":
                identity = _page_for(signal.attribute, paged), "page"
                paged.append(identity[0])
            wanted.setdefault(identity, []).append(signal)
        for identity, alert in current.items():
            if identity in wanted:
                alert.ends_at = None
            elif alert.signal.attribute == at_once:
                alert.ends_at = time
            elif alert.ends_at is None:
                alert.ends_at = time + alert.patience
        self._end_overdue(time)
        for identity, reasons in wanted.items():
            alert = current.get(identity) or self._raise(replace(reasons[0], time=max(time, reasons[0].time)))
            shown = [f"{signal.attribute} {signal.metric}" for signal in (alert.signal, *reasons)]
            alert.also = [name for name in dict.fromkeys(alert.also + shown) if name != shown[0]]

    def _raise(self, signal: Signal) -> Alert:
        self.raised += 1
        kin = (alert.incident for alert in self.open if alert.signal.attribute == signal.attribute)
        span = (
            min(_PATIENT_WINDOWS * parse_duration(signal.window), DAY)
            if signal.window and signal.window != "all"
            else 0
        )
        earlier = (alert.ended for alert in reversed(self.alerts) if _identity(alert.signal) == _identity(signal))
        returned = signal.time - (next(earlier, None) or DAWN) < span
        self.alerts.append(Alert(self.raised, next(kin, self.raised), signal, patience=span * returned))
        return self.alerts[-1]


def _identity(signal: Signal) -> tuple[str, ...]:
    return (signal.attribute, "page") if signal.severity == "page" else (signal.attribute, signal.metric, signal.rule)


def _page_for(attribute: str, paged: list[str]) -> str:
    """Harm to a group shows in its intersections, and harm to a cell in its attributes. They share the first page."""
    related = (name for name in paged if set(attribute.split("*")) & set(name.split("*")))
    return attribute if attribute in paged else next(related, attribute)
