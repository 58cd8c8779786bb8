"""The metrics as text. Nearly all series come from reports, so each report is rendered once."""

import copy
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import Metric

from fairwatch.common.plugins import modules_in
from fairwatch.daemon.daemon import Daemon
from fairwatch.server import collectors
from fairwatch.server.collectors import gaps, groups
from fairwatch.server.series import family

MAX_SERIES = 50_000  # for one model
_FROM_REPORTS = (groups, gaps)
_LIVE = [module for module in modules_in(collectors) if module not in _FROM_REPORTS]
# A scrape renders new reports for this long. The rest it takes as they were last rendered, if that was recent.
_RENDERING_SECONDS, _OLDEST_SECONDS = 0.01, 8.0
_REFRESH_SECONDS, _KEEP_REFRESHING_SECONDS = 4.0, 300.0


@dataclass
class _Families:
    families: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return (item for item in self.families if item.samples)


@dataclass
class _Rendered:
    report: dict[str, Any]
    samples: dict[bytes, bytes]  # by the HELP and TYPE lines of their family
    dropped: int
    checked: float  # when it was last known to be current


class Exposition:
    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self._rendered: dict[str, _Rendered] = {}
        self._lock = threading.Lock()
        self._refresh_until = 0.0
        daemon.every(_REFRESH_SECONDS, self._refresh)

    def text(self) -> bytes:
        with self._lock:
            began = time.monotonic()
            for name, keeper in self.daemon.keepers.items():
                last, hurried = self._rendered.get(name), time.monotonic() - began > _RENDERING_SECONDS
                if hurried and not (last and last.report is keeper.report):
                    self._refresh_until = began + _KEEP_REFRESHING_SECONDS
                if not (hurried and last and began - last.checked < _OLDEST_SECONDS):
                    self._render(name)
        rendered = dict(self._rendered)
        lines: dict[bytes, list[bytes]] = {}
        for own in rendered.values():
            for heading, samples in own.samples.items():
                lines.setdefault(heading, [heading]).append(samples)
        meaning = f"Series left out because the model has more than {MAX_SERIES:,}."
        dropped = family("series_dropped", meaning, (({"model": name}, own.dropped) for name, own in rendered.items()))
        live = [dropped, *(item for module in _LIVE for item in module.collect(self.daemon))]
        return b"".join([*(part for parts in lines.values() for part in parts), generate_latest(_Families(live))])

    def _refresh(self) -> None:
        """Only where scrapes cannot keep up by themselves, as with many busy models."""
        for name in list(self.daemon.keepers):
            if time.monotonic() < self._refresh_until and not self.daemon.stopping:
                self._render(name)
                # Leaves the interpreter to a scrape, if one has come.
                with self._lock:
                    time.sleep(0.001)

    def _render(self, name: str) -> None:
        keeper, last, moment = self.daemon.keepers[name], self._rendered.get(name), time.monotonic()
        report = keeper.report
        if last and last.report is report:
            last.checked = moment
            return
        alone = copy.copy(self.daemon)
        alone.keepers = {name: keeper}
        rendered, room = _Rendered(report, {}, 0, moment), MAX_SERIES
        for item in (item for module in _FROM_REPORTS for item in module.collect(alone)):
            rendered.dropped += max(len(item.samples) - room, 0)
            del item.samples[room:]
            if item.samples:
                room -= len(item.samples)
                meaning, kind, samples = generate_latest(_Families([item])).split(b"\n", 2)
                rendered.samples[b"%s\n%s\n" % (meaning, kind)] = samples
        self._rendered[name] = rendered
