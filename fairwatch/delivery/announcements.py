"""A model's alerts as people hear of them: one announcement for each attribute and kind of alert."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from fairwatch.common.times import SECOND
from fairwatch.config.root import Config
from fairwatch.render.briefing import snapshot_id

# These are also the names of the Prometheus rules, and of the runbook's sections.
PAGE, WARNING, GROUPS_CHANGED = "FairnessPage", "FairnessWarning", "FairnessGroupsChanged"
Alert = Mapping[str, Any]


@dataclass(frozen=True)
class Announcement:
    name: str
    model: str
    attribute: str
    started: str
    ended: str | None
    summary: str
    headline: str | None
    url: str
    runbook_url: str

    @property
    def topic(self) -> str:
        return f"{self.name}/{self.attribute}"

    @property
    def severity(self) -> str:
        return "page" if self.name == PAGE else "warning"


def model_url(config: Config, model: str) -> str:
    return f"{config.base_url}/models/{quote(model, safe='')}"


def runbook_url(config: Config) -> str:
    return config.notify.runbook_url or f"{config.base_url}/runbook"


class Announcer:
    """Words one model's alerts. Any thread may ask it; `headlines` is replaced whole."""

    def __init__(self, config: Config, model: str, alerts: list[Alert]) -> None:
        self.config, self.model = config, model
        self.headlines: dict[str, str] = {}
        # Alerts from before a restart have had their wait.
        self._held_until = {_occasion(alert): 0.0 for alert in alerts}

    @staticmethod
    def leading(alerts: list[Alert]) -> list[Alert]:
        """The oldest open alert of each topic, and each attribute's newest page that has ended."""
        opened = {(_name(alert), alert["attribute"]): alert for alert in reversed(alerts) if not alert["ended"]}
        ended = {alert["attribute"]: alert for alert in alerts if alert["ended"] and alert["severity"] == "page"}
        return [*ended.values(), *opened.values()]

    def is_held(self, alert: Alert) -> bool:
        """A new alert waits a few seconds for its snapshot, so that it arrives with its cause."""
        moment, occasion = time.monotonic(), _occasion(alert)
        if snapshot_id(alert) in self.headlines:
            self._held_until[occasion] = 0.0
        return moment < self._held_until.setdefault(occasion, moment + self.config.notify.snapshot_wait / SECOND)

    def announce(self, alert: Alert) -> Announcement:
        name, headline = _name(alert), self.headlines.get(snapshot_id(alert))
        place = f"snapshots/{snapshot_id(alert)}" if headline else f"incident?attribute={quote(alert['attribute'])}"
        return Announcement(
            name,
            self.model,
            **{key: alert[key] for key in ("attribute", "started", "ended", "summary")},
            headline=headline,
            url=f"{model_url(self.config, self.model)}/{place}",
            runbook_url=f"{runbook_url(self.config)}#{name.lower()}",
        )


def _name(alert: Alert) -> str:
    if alert["rule"] == "groups_changed":
        return GROUPS_CHANGED
    return PAGE if alert["severity"] == "page" else WARNING


def _occasion(alert: Alert) -> tuple[str, int]:
    """A warning that takes over from another is not new: to hold it would look as if both had ended."""
    return _name(alert), alert["id" if alert["severity"] == "page" else "incident"]
