"""Carries messages to one receiver, on a thread of its own, so that a slow one delays nobody else."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any, Protocol

import httpx

from fairwatch.common.errors import ConfigError
from fairwatch.common.logs import log
from fairwatch.config.notify import Receiver, Webhook
from fairwatch.delivery.announcements import PAGE, Announcement
from fairwatch.delivery.bodies import alertmanager_body, webhook_body
from fairwatch.delivery.outbox import Message, Outbox

_LOOK_SECONDS, _RENEW_SECONDS, _TIMEOUT_SECONDS = 0.5, 60, 10
_LONGEST_PAUSE_SECONDS, _LONGEST_ASKED_PAUSE_SECONDS = 60, 600
_ALERTS_PATH = "/api/v2/alerts"


class Desk(Protocol):
    """One model's announcements, and the place where its outboxes are kept."""

    def announcements(self) -> list[Announcement]: ...

    def load(self, receiver: str) -> Any: ...

    def save(self, receiver: str, outbox: dict[str, Any]) -> None: ...


class Courier:
    def __init__(self, name: str, receiver: Receiver, desks: Mapping[str, Desk]) -> None:
        self.name, self._receiver, self._desks = name, receiver, desks
        self._url()  # A missing secret stops the start, rather than the first page.
        self.outcomes = dict.fromkeys(("sent", "failed", "abandoned"), 0)
        self.failing = False
        self._saved = {model: desk.load(name) for model, desk in desks.items()}
        self._outboxes = {
            model: Outbox.restored(saved) if saved else Outbox.after(desks[model].announcements())
            for model, saved in self._saved.items()
        }
        self._failures: Counter[str] = Counter()
        self._next_attempt = self._next_renewal = self._pause = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"fairwatch-courier-{name}", daemon=True)

    @property
    def queued(self) -> int:
        return sum(len(outbox.queue) for outbox in self._outboxes.values())

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Waits for a request in flight, so that its answer is recorded."""
        self._stopping.set()
        self._thread.join(3 * _TIMEOUT_SECONDS)

    def _run(self) -> None:
        while not self._stopping.wait(_LOOK_SECONDS):
            try:
                self._collect()
                self._deliver()
            except Exception as error:
                log("delivery error", logging.ERROR, error, receiver=self.name)
                self.failing = True
                self._stopping.wait(_TIMEOUT_SECONDS)

    def _collect(self) -> None:
        pages_only = isinstance(self._receiver, Webhook) and not self._receiver.warnings
        for model, outbox in self._outboxes.items():
            outbox.update([item for item in self._desks[model].announcements() if item.name == PAGE or not pages_only])
            for message in outbox.expire():
                self.outcomes["abandoned"] += 1
                self._log("delivery abandoned", logging.ERROR, message)
            self._save(model)

    def _deliver(self) -> None:
        while time.monotonic() >= self._next_attempt and not self._stopping.is_set():
            if due := [message for outbox in self._outboxes.values() for message in outbox.due()]:
                # Pages go first, and a message that is refused again and again does not block the others.
                self._hand_over(min(due, key=lambda one: (self._failures[one.id], one.announcement.name != PAGE)))
            elif not isinstance(self._receiver, Webhook) and time.monotonic() >= self._next_renewal:
                firing = [message for outbox in self._outboxes.values() for message in outbox.firing.values()]
                if self._post(alertmanager_body(firing)):
                    self._next_renewal = time.monotonic() + _RENEW_SECONDS
            else:
                return

    def _hand_over(self, message: Message) -> None:
        body = webhook_body(message) if isinstance(self._receiver, Webhook) else alertmanager_body([message])
        if not self._post(body, {"Idempotency-Key": message.id}):
            self._failures[message.id] += 1
            return
        del self._failures[message.id]
        self._outboxes[message.announcement.model].queue.remove(message)
        self._save(message.announcement.model)
        self.outcomes["sent"] += 1
        self._log("delivered", logging.INFO, message)

    def _post(self, body: Any, headers: dict[str, str] | None = None) -> bool:
        asked_pause = ""
        try:
            # Streamed, so that the answer's body is never read.
            with httpx.stream("POST", self._url(), json=body, headers=headers, timeout=_TIMEOUT_SECONDS) as answer:
                fault = None if answer.is_success else f"HTTP {answer.status_code}"
                asked_pause = answer.headers.get("Retry-After", "")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            fault = type(error).__name__  # Its message may quote the URL.
        except ConfigError as error:
            fault = str(error)
        self.failing = fault is not None
        self._pause = min(max(2 * self._pause, 1), _LONGEST_PAUSE_SECONDS) if fault else 0
        if fault:
            asked = min(float(asked_pause), _LONGEST_ASKED_PAUSE_SECONDS) if asked_pause.isdecimal() else 0
            pause = max(self._pause, asked)
            self._next_attempt = time.monotonic() + pause
            self.outcomes["failed"] += 1
            log("delivery failed", logging.WARNING, receiver=self.name, cause=fault, retry_in_seconds=pause)
        return not fault

    def _url(self) -> str:
        """Read each time, so that a rotated secret file needs no restart."""
        url = self._receiver.read_url()
        return url if isinstance(self._receiver, Webhook) else url.rstrip("/").removesuffix(_ALERTS_PATH) + _ALERTS_PATH

    def _save(self, model: str) -> None:
        document = self._outboxes[model].document()
        if document != self._saved[model]:
            self._desks[model].save(self.name, document)
            self._saved[model] = document

    def _log(self, event: str, level: int, message: Message) -> None:
        item, resolved = message.announcement, message.resolved is not None
        log(event, level, receiver=self.name, model=item.model, topic=item.topic, resolved=resolved)
