"""A model's latest report, and the log lines for what is new in it."""

import logging
import time
from collections.abc import Callable
from typing import Any

from fairwatch.common.logs import log
from fairwatch.common.times import DAY, format_instant, now
from fairwatch.decode.tally import Tally
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.report import model_report

# The reports of all models take at most about this part of the worker's time, within the two bounds.
_TIME_SHARE = 1 / 100
_FASTEST_SECONDS, _SLOWEST_SECONDS = 0.5, 5.0
Report = dict[str, Any]


class Publisher:
    def __init__(self, monitor: Monitor) -> None:
        self.report: Report = {}
        self.stale = True
        self.models = 1  # that share the worker
        self.then: Callable[[], object] = lambda: None  # runs after each report
        self._model, self._idle_step = monitor.name, monitor.clock.tolerance // 60
        self._next, self._idle_shown = 0.0, 0
        self._logged = {alert.number: alert.ended for alert in monitor.book.alerts}
        self._known_problems: set[str] = set()

    @property
    def is_rested(self) -> bool:
        return time.monotonic() >= self._next

    def is_due(self, idle: int) -> bool:
        """Windows move on while nothing comes, so silence changes the report too."""
        return self.is_rested and (self.stale or idle - self._idle_shown >= self._idle_step)

    def publish(self, monitor: Monitor, idle: int, notices: list[str], amended: Callable[[Report], Report]) -> None:
        began = time.thread_time()
        report = model_report(monitor, idle)
        recent = (change for change in monitor.changes[-1:] if change["time"] > format_instant(now() - DAY))
        report["notices"] = [*report["notices"], *notices, *(text for item in recent for text in item.get("notes", []))]
        self.report, self.stale, self._idle_shown = amended(report), False, idle
        self.then()
        pause = min(max((time.thread_time() - began) * self.models / _TIME_SHARE, _FASTEST_SECONDS), _SLOWEST_SECONDS)
        self._next = time.monotonic() + pause
        for alert in monitor.book.alerts:
            if self._logged.get(alert.number, False) != alert.ended:
                log("alert raised" if alert.ended is None else "alert ended", model=self._model, alert=alert.describe())
        self._logged = {alert.number: alert.ended for alert in monitor.book.alerts}

    def log_new_problems(self, left_out: Tally) -> None:
        for problem in left_out.problems.values():
            if problem.reason not in self._known_problems:
                self._known_problems.add(problem.reason)
                first = f"{problem.place}: {problem.message}"
                log("bad rows", logging.WARNING, model=self._model, reason=problem.reason, first=first)
