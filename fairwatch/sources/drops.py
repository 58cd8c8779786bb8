"""Counts what never became rows, and keeps the latest reason for the operator."""

import logging
import threading
from dataclasses import dataclass
from typing import Any

from fairwatch.common.logs import log
from fairwatch.common.times import format_instant, now

_MEANINGS = {
    "overloaded": "calls came faster than they could be stored, or the daemon could not be reached",
    "too_large": "a body was over the size limit",
    "no_response": "a request got no response event: the call failed, or the logger's mode is not `all`",
    "no_request": "a response got no request event: it was lost, or the logger's mode is not `all`",
    "duplicate": "the same event came again",
    "id_reused": "two calls had the same id at once, so their halves could not be told apart",
    "other_component": "the event is not the predictor's; say whose to read with `payload.components`",
    "not_http": "the proxy passed on a connection that it could not read as HTTP/1",
    "refused": "the daemon refused what the proxy sent",
    "not_stored": "the rows could not be stored; see the daemon's log",
}


@dataclass(frozen=True)
class Drop:
    source: str
    reason: str
    message: str
    count: int
    time: int

    def describe(self) -> dict[str, Any]:
        return vars(self) | {"time": format_instant(self.time)}


class Drops:
    def __init__(self, model: str) -> None:
        self._model, self._lock = model, threading.Lock()
        self._drops: dict[tuple[str, str], Drop] = {}

    def add(self, source: str, reason: str, message: str | None = None, count: int = 1) -> None:
        message = message or _MEANINGS[reason]
        with self._lock:
            before = self._drops.pop((source, reason), None)
            self._drops[source, reason] = Drop(source, reason, message, count + (before.count if before else 0), now())
        if not before:
            log("events dropped", logging.WARNING, model=self._model, source=source, reason=reason, cause=message)

    def latest_first(self) -> list[Drop]:
        with self._lock:
            return list(reversed(self._drops.values()))
