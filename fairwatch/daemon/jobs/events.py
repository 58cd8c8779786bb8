"""Holds events between their 200 and the store. A logger cannot wait or retry, so load is shed here."""

import logging
import threading
import time
from collections import deque
from typing import TYPE_CHECKING

from fairwatch.common.logs import log
from fairwatch.common.times import SECOND, now
from fairwatch.config.sources import Kind
from fairwatch.daemon.submissions import Submission
from fairwatch.daemon.worker import Overloaded, Unavailable
from fairwatch.decode.batch import LINE, Batch
from fairwatch.sources.events import Delivery, EventReader

if TYPE_CHECKING:
    from fairwatch.daemon.daemon import Daemon

MAX_QUEUED_BYTES = 64 << 20
_OVERHEAD_BYTES = 500  # of the objects that hold a delivery, and as much again for each four headers
_STORE_SECONDS = 0.2
# A reload replaces the daemon while calls are in flight, and their halves must still find each other.
_BETWEEN_DAEMONS: dict[str, EventReader] = {}


class Inbox:
    """One model's events. Its thread starts with the first of them."""

    def __init__(self, daemon: "Daemon", name: str) -> None:
        self.name, self._daemon, model = name, daemon, daemon.config.models[name]
        self.reader = _BETWEEN_DAEMONS.get(name) or EventReader(name, model)
        self.reader.configure(model)
        self._queue: deque[tuple[Delivery, int]] = deque()
        self._bytes = 0
        self._oldest: int | None = None  # the arrival of the first event that has been read but not stored
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="fairwatch-events", daemon=True)

    @property
    def unstored_seconds(self) -> float:
        """How far back a crash would lose events."""
        with self._lock:
            oldest = self._oldest or (self._queue[0][0].arrival if self._queue else None)
        return max(now() - oldest, 0) / SECOND if oldest else 0

    def offer(self, delivery: Delivery) -> bool:
        """Whether there was room. Never waits."""
        headers = delivery.headers
        size = len(delivery.body) + sum(map(len, headers.values())) + _OVERHEAD_BYTES * (1 + len(headers) // 4)
        with self._lock:
            if self._stopping.is_set() or self._bytes + size > MAX_QUEUED_BYTES:
                return False
            self._queue.append((delivery, size))
            self._bytes += size
            if self._thread.ident is None:
                self._thread.start()
        return True

    def stop(self) -> None:
        """Returns once every event that was answered is stored."""
        with self._lock:
            self._stopping.set()
        if self._thread.ident is not None:
            self._thread.join()
        if self._daemon.reloading:
            _BETWEEN_DAEMONS[self.name] = self.reader
        elif waiting := len(self.reader.pairing):
            log("events left unpaired", logging.WARNING, model=self.name, events=waiting)

    def _run(self) -> None:
        stopping = False
        while not stopping:
            stopping = self._stopping.wait(0 if len(self._queue) > 1000 else _STORE_SECONDS)
            try:
                self._drain()
            except Exception as error:
                log("events error", logging.ERROR, error, model=self.name)
                self.reader.drops.add("events", "not_stored")
            self._oldest = None

    def _drain(self) -> None:
        moment = now()
        for _ in range(len(self._queue)):
            with self._lock:
                delivery, size = self._queue.popleft()
                self._bytes -= size
                self._oldest = self._oldest or delivery.arrival
            for _ in self.reader.read(delivery):
                self._store()
        self._store()
        self.reader.pairing.expire(moment)

    def _store(self) -> None:
        for kind, batch in self.reader.take():
            if not self._stored(kind, batch):
                self.reader.drops.add("events", "not_stored", count=batch.frame[LINE].n_unique())

    def _stored(self, kind: Kind, batch: Batch) -> bool:
        """While the disk is full the rows wait here, and the queue behind them fills and sheds."""
        tries_left = 10
        while tries_left:
            try:
                self._daemon.worker.submit(Submission(self.name, kind, batch, "event")).result()
            except (Overloaded, Unavailable):
                tries_left -= self._stopping.is_set()
                time.sleep(_STORE_SECONDS)
            except Exception as error:
                log("events error", logging.ERROR, error, model=self.name)
                return False
            else:
                return True
        return False


def start(daemon: "Daemon") -> dict[str, Inbox]:
    inboxes = {name: Inbox(daemon, name) for name in daemon.config.models}
    _BETWEEN_DAEMONS.clear()
    for inbox in inboxes.values():
        daemon.on_stop.callback(inbox.stop)
    return inboxes
