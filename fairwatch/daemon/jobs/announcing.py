"""Keeps each model's announcements current, and starts a courier for each receiver."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fairwatch.delivery.announcements import Announcement, Announcer
from fairwatch.delivery.courier import Courier
from fairwatch.render.briefing import snapshot_id
from fairwatch.store.documents import Documents

if TYPE_CHECKING:
    from fairwatch.daemon.daemon import Daemon

_HEADLINE_SECONDS = 1


class ModelDesk:
    """Reaches the store through the worker, for threads that may not touch it."""

    def __init__(self, daemon: "Daemon", model: str) -> None:
        self._worker, self._keeper = daemon.worker, daemon.keepers[model]
        self._outboxes = Documents(daemon.database, model, "outbox")
        self._snapshots = Documents(daemon.database, model, "snapshots")
        self._announcer = Announcer(daemon.config, model, self._keeper.report["alerts"])
        self.find_headlines()

    def announcements(self) -> list[Announcement]:
        return [self._announcer.announce(alert) for alert in self._leading() if not self._announcer.is_held(alert)]

    def held_attributes(self) -> set[str]:
        pages = (alert for alert in self._leading() if alert["severity"] == "page" and not alert["ended"])
        return {alert["attribute"] for alert in pages if self._announcer.is_held(alert)}

    def find_headlines(self) -> None:
        keys, known = [snapshot_id(alert) for alert in self._leading()], self._announcer.headlines
        if missing := [key for key in keys if key not in known]:
            found = self._worker.call(lambda: {key: self._snapshots.get(key) for key in missing}).result()
            known = known | {key: snapshot["headline"] for key, snapshot in found.items() if snapshot}
        self._announcer.headlines = {key: known[key] for key in keys if key in known}

    def load(self, receiver: str) -> Any:
        return self._worker.call(lambda: self._outboxes.get(receiver)).result()

    def save(self, receiver: str, outbox: dict[str, Any]) -> None:
        self._worker.call(lambda: self._outboxes.put(receiver, outbox)).result()

    def _leading(self) -> list[Any]:
        return self._announcer.leading(self._keeper.report["alerts"])


@dataclass
class Announcing:
    desks: dict[str, ModelDesk]
    couriers: list[Courier]


def start(daemon: "Daemon") -> Announcing:
    notify = daemon.config.notify
    desks = {model: ModelDesk(daemon, model) for model in daemon.keepers}
    couriers = [Courier(name, receiver, desks) for name, receiver in (notify.webhooks | notify.alertmanagers).items()]
    for courier in couriers:
        courier.start()
        daemon.on_stop.callback(courier.stop)

    def find_headlines() -> None:
        for desk in desks.values():
            desk.find_headlines()

    daemon.every(_HEADLINE_SECONDS, find_headlines)
    return Announcing(desks, couriers)
