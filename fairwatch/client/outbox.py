"""One process's buffer of rows, and the thread that empties it."""

import atexit
import logging
import os
import random
import sys
import threading
import time
from collections import Counter, deque
from itertools import count

from fairwatch.client.endpoint import Endpoint, Kind, Reply

BATCH_BYTES = 1 << 20
# What Python spends on a buffered row, beside its text.
_ROW_OVERHEAD = 100
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_MOST_FAILURES = 5
_WARNING_SECONDS = 60
_LOGGER = logging.getLogger("fairwatch.client")


class Outbox:
    """Every row that is put in ends up counted in `sent` or in `dropped`."""

    def __init__(self, endpoint: Endpoint, interval: float, max_bytes: int, exit_timeout: float, closed: bool) -> None:
        self.sent = 0
        self.dropped: Counter[str] = Counter()
        self.abandoned = False
        self._endpoint, self._interval, self._max_bytes, self._exit_timeout = (
            endpoint,
            interval,
            max_bytes,
            exit_timeout,
        )
        self._rows: deque[tuple[Kind, bytes]] = deque()
        self._bytes = self._taken = self._done = self._due = 0
        self._started, self._closed = False, closed
        # Held only for arithmetic, never during I/O. Re-entrant, since a signal handler may log.
        self._lock = threading.RLock()
        self._progress = threading.Condition(self._lock)
        self._wake = threading.Event()
        self._unsaid: dict[str, str] = {}
        self._quiet_until: dict[str, float] = {}
        self._pid, self._prefix, self._numbers = os.getpid(), os.urandom(10).hex(), count(1)
        # Not the shared generator, whose sequence the model server may have seeded.
        self._random = random.SystemRandom()

    @property
    def pending(self) -> int:
        return self._taken - self._done

    def new_id(self) -> str:
        return f"{self._prefix}-{next(self._numbers)}"

    def put(self, kind: Kind, line: bytes) -> None:
        size = len(line) + _ROW_OVERHEAD
        with self._lock:
            if self._closed:
                self.drop("closed", 1, "the client was closed")
            elif size > BATCH_BYTES:
                self.drop("invalid", 1, "a row may be 1 MB at most")
            elif self._bytes + size > self._max_bytes:
                self.drop("full", 1, "the buffer is full; see `max_bytes`")
            else:
                # orjson's result keeps spare room, many times a small row's size; a copy does not.
                self._rows.append((kind, bytes(memoryview(line))))
                self._taken += 1
                self._bytes += size
                if self._bytes - size < self._max_bytes // 4 <= self._bytes:
                    self._wake.set()
        if not self._started:
            self._start()

    def drop(self, reason: str, rows: int, cause: str) -> None:
        """The warning is left to the sender thread, because a log handler may block."""
        with self._lock:
            self.dropped[reason] += rows
            self._unsaid[reason] = f"dropped {self.dropped[reason]:,} rows so far ({reason}): {cause}"
        if not self._started:
            self._start()

    def flush(self, timeout: float) -> bool:
        with self._lock:
            target = self._due = self._taken
            self._wake.set()
            return self._progress.wait_for(lambda: self._done >= target, timeout)

    def close(self) -> None:
        # A forked child inherits its parent's exit handlers.
        if self._closed or os.getpid() != self._pid:
            return
        self.flush(self._exit_timeout)
        with self._lock:
            self._closed = True
            if self.pending:
                self.drop("closed", self.pending, "the daemon had not confirmed them when the client closed")
            self._rows.clear()
            self._done = self._taken
            self._progress.notify_all()
        self._wake.set()
        self._quiet_until.clear()
        self._warn()

    def _start(self) -> None:
        with self._lock:
            if self._started or self._closed:
                return
            self._started = True
        try:
            threading.Thread(target=self._run, name="fairwatch-client", daemon=True).start()
        except RuntimeError:
            # The process is out of threads, or exiting. The rows wait, and the next one tries again.
            self._started = False
            return
        atexit.register(self.close)
        # A multiprocessing child ends with os._exit, which skips atexit.
        if (processes := sys.modules.get("multiprocessing")) and processes.parent_process():
            sys.modules["multiprocessing.util"].Finalize(None, self.close, exitpriority=0)

    def _run(self) -> None:
        while not self._closed and (self._rows or not self.abandoned):
            self._wake.wait(self._interval)
            self._wake.clear()
            with self._lock:
                self._due = self._taken
            while self._done < self._due:
                for kind, lines in self._batch().items():
                    if lines:
                        self._deliver(kind, lines)
            self._warn()
        atexit.unregister(self.close)

    def _batch(self) -> dict[Kind, list[bytes]]:
        """Predictions first, so that their labels find them."""
        batch: dict[Kind, list[bytes]] = {"predictions": [], "labels": []}
        size = 0
        try:
            while size < BATCH_BYTES:
                kind, line = self._rows.popleft()
                batch[kind].append(line)
                size += len(line)
        except IndexError:
            pass
        return batch

    def _deliver(self, kind: Kind, lines: list[bytes]) -> None:
        body = b"".join(lines)
        reply = self._post_patiently(kind, body)
        with self._lock:
            if self._closed:
                return
            lost = reply.rejected if reply.outcome == "answered" else len(lines)
            if lost:
                self.drop("rejected" if reply.outcome == "answered" else "refused", lost, reply.cause)
            self.sent += len(lines) - lost
            self._done += len(lines)
            self._bytes -= len(body) + _ROW_OVERHEAD * len(lines)
            self._progress.notify_all()

    def _post_patiently(self, kind: Kind, body: bytes) -> Reply:
        """An outage is waited out. A batch that keeps failing is given up, so that it cannot hold up the rest."""
        pause, failures = _FIRST_PAUSE, 0
        while not self._closed:
            try:
                reply = self._endpoint.post(kind, body)
            except Exception as error:
                reply = Reply("failed", type(error).__name__)
            failures += reply.outcome == "failed"
            if reply.outcome in ("answered", "refused") or failures == _MOST_FAILURES:
                return reply
            self._unsaid["retrying"] = f"cannot send rows, and will keep trying: {reply.cause}"
            self._warn()
            # A flush cuts the pause short.
            self._wake.wait(pause * self._random.uniform(0.5, 1))
            self._wake.clear()
            pause = min(2 * pause, _LONGEST_PAUSE)
        return Reply("refused")

    def _warn(self) -> None:
        for reason in list(self._unsaid):
            if time.monotonic() >= self._quiet_until.get(reason, 0) and (message := self._unsaid.pop(reason, None)):
                self._quiet_until[reason] = time.monotonic() + _WARNING_SECONDS
                _LOGGER.warning("fairwatch: %s", message)
