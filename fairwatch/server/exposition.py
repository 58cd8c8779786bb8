"""The metrics as text. Nearly all series come from reports, so each is rendered once, as it is published.

A module in `collectors` has `collect(daemon)`, which runs at each scrape, or `collect_report(model, report)`.
"""

from dataclasses import dataclass

from prometheus_client import PROCESS_COLLECTOR, generate_latest

from fairwatch.common.plugins import modules_in
from fairwatch.daemon.daemon import Daemon
from fairwatch.server import collectors
from fairwatch.server.series import Report, family, reports

MAX_SERIES = 50_000  # for one model
_FROM_REPORTS = [module.collect_report for module in modules_in(collectors) if hasattr(module, "collect_report")]
_LIVE = [module.collect for module in modules_in(collectors) if hasattr(module, "collect")]


@dataclass
class _Rendered:
    report: Report
    samples: dict[str, bytes]  # by the heading of their family
    dropped: int = 0


class Exposition:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._rendered: dict[str, _Rendered] = {}
        for keeper in daemon.keepers.values():
            keeper.publisher.then = self._current
        self._current()

    def text(self) -> bytes:
        rendered, parts = self._current(), dict[str, list[bytes]]()
        for own in rendered.values():
            for heading, samples in own.samples.items():
                (parts.get(heading) or parts.setdefault(heading, [heading.encode()])).append(samples)
        meaning = f"Series left out because the model has more than {MAX_SERIES:,}."
        dropped = family("series_dropped", meaning, (({"model": name}, own.dropped) for name, own in rendered.items()))
        families = [dropped, *(item for collect in _LIVE for item in collect(self._daemon))]
        live = "".join(heading + "".join(lines) for heading, lines in families if lines).encode()
        return b"".join([*(part for own in parts.values() for part in own), live, generate_latest(PROCESS_COLLECTOR)])

    def _current(self) -> dict[str, _Rendered]:
        """Two threads may do this at once; at worst a report is rendered twice."""
        for name, report in reports(self._daemon):
            if name not in self._rendered or self._rendered[name].report is not report:
                self._rendered[name] = _render(name, report)
        return dict(self._rendered)


def _render(model: str, report: Report) -> _Rendered:
    rendered, room = _Rendered(report, {}), MAX_SERIES
    # Collectors run in the order of their names, so the many group rates are the first to be left out.
    for heading, lines in (item for collect in _FROM_REPORTS for item in collect(model, report)):
        rendered.dropped += max(len(lines) - room, 0)
        if kept := lines[:room]:
            rendered.samples[heading], room = "".join(kept).encode(), room - len(kept)
    return rendered
