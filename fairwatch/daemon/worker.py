"""The one thread that touches monitors and writes to the store."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from fairwatch.common.errors import FairwatchError, StateError
from fairwatch.common.logs import log
from fairwatch.daemon.keeper import EngineFailure, Keeper
from fairwatch.daemon.submissions import Receipt, Submission
from fairwatch.store.recovery import FAILURES

MAX_QUEUED_BYTES = 128 << 20
_GATHERED_BYTES = 4 << 20
MAX_QUEUED_REQUESTS = 20_000
_IDLE_SECONDS, _TURN_SECONDS, _RETRY_SECONDS, _LOG_PAUSE_SECONDS = 0.1, 0.05, 5.0, 5.0
# A batch costs about the same for one row as for hundreds. So the worker waits for as many requests as were lately
# under way at once, unless they stop coming. A lone sender is served at once.
_QUIET_SECONDS, _LONGEST_LINGER_SECONDS, _WORTH_A_BATCH_BYTES = 0.016, 0.1, 256 << 10
_STORE_FAILURES = (OSError, sqlite3.Error, StateError, MemoryError)
Result = TypeVar("Result")
_Call = tuple[Callable[[], Any], Future[Any]]


class Overloaded(FairwatchError):
    """The queue is full. Nothing was stored; the sender should try again."""


class Unavailable(FairwatchError):
    """The rows could not be stored now; the sender should try again."""


class Worker:
    def __init__(self, keepers: dict[str, Keeper]) -> None:
        self.keepers = keepers
        self.queued_bytes = 0
        self.errors = 0
        self._submissions: deque[Submission] = deque()
        self._calls: deque[_Call] = deque()
        self._wake = threading.Condition()
        self._stopping = False
        self._unanswered = self._senders = self._wanted = 0
        self._attend_after: dict[str, float] = {}
        self._logged: dict[type, float] = {}
        self._thread = threading.Thread(target=self._run, name="fairwatch-worker", daemon=True)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def awaited(self) -> int:
        """How many more requests the worker is waiting for, to store them together."""
        return max(self._wanted - len(self._submissions), 0) if self.queued_bytes < _WORTH_A_BATCH_BYTES else 0

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Returns once everything that was queued is done."""
        with self._wake:
            self._stopping = True
            self._wake.notify()
        if self.alive:
            self._thread.join()

    def submit(self, submission: Submission) -> Future[Receipt]:
        """The result is set once the rows are stored."""
        with self._wake:
            self._refuse_if_stopping()
            full = self.queued_bytes + submission.size > MAX_QUEUED_BYTES or self._unanswered >= MAX_QUEUED_REQUESTS
            if full and self._unanswered:
                raise Overloaded("rows are arriving faster than they can be stored; send these again shortly")
            self._unanswered += 1
            self._senders = max(self._senders, self._unanswered)
            self.queued_bytes += submission.size
            # A sender that hangs up does not take its rows back.
            submission.receipt.set_running_or_notify_cancel()
            self._submissions.append(submission)
            if not self.awaited:
                self._wake.notify()
        return submission.receipt

    def call(self, function: Callable[[], Result]) -> Future[Result]:
        """Run something short on the worker thread, where monitors and the database may be used."""
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()
        with self._wake:
            self._refuse_if_stopping()
            self._calls.append((function, future))
            self._wake.notify()
        return future

    def _refuse_if_stopping(self) -> None:
        if self._stopping:
            raise Unavailable("fairwatch is shutting down")

    def _run(self) -> None:
        while True:
            with self._wake:
                if not (self._submissions or self._calls):
                    if self._stopping:
                        return
                    self._wake.wait(_IDLE_SECONDS)
                self._linger()
                calls, self._calls = self._calls, deque()
                gathered = self._gather()
            for submissions in gathered:
                self._ingest(submissions)
            for function, future in calls:
                try:
                    future.set_result(function())
                except FAILURES as error:
                    future.set_exception(self._explained(error))
            self._attend()

    def _linger(self) -> None:
        """Call with the lock held."""
        deadline, seen = time.monotonic() + _LONGEST_LINGER_SECONDS, 0
        self._wanted = self._senders
        while seen < len(self._submissions) and self.awaited and not self._calls and time.monotonic() < deadline:
            seen = len(self._submissions)
            self._wake.wait(_QUIET_SECONDS)
        self._wanted = 0

    def _attend(self) -> None:
        """The longest unattended come first, and waiting requests cut the round short."""
        began = time.monotonic()
        for name in sorted(self.keepers, key=lambda name: self._attend_after.get(name, 0)):
            keeper, moment = self.keepers[name], time.monotonic()
            if self._submissions and moment - began > _TURN_SECONDS:
                return
            if moment >= self._attend_after.get(name, 0):
                try:
                    keeper.attend()
                    self._attend_after[name] = moment + _IDLE_SECONDS / 2
                except FAILURES as error:
                    self._attend_after[name] = moment + _RETRY_SECONDS
                    self._explained(error)

    def _gather(self) -> list[list[Submission]]:
        """By model and kind. None has been answered, so they have no order yet, and predictions go first."""
        groups: dict[tuple[str, str], list[Submission]] = {}
        taken = 0
        while self._submissions and taken < _GATHERED_BYTES:
            submission = self._submissions.popleft()
            taken += submission.size
            groups.setdefault((submission.model, submission.kind), []).append(submission)
        self._senders = self._unanswered
        return sorted(groups.values(), key=lambda group: group[0].kind == "labels")

    def _ingest(self, submissions: list[Submission]) -> None:
        try:
            receipts = self.keepers[submissions[0].model].ingest(submissions)
        except FAILURES as error:
            if len(submissions) > 1 and not isinstance(error, _STORE_FAILURES):
                for submission in submissions:
                    self._ingest([submission])
                return
            explained = self._explained(error)
            self._answering(submissions)
            for submission in submissions:
                submission.receipt.set_exception(explained)
        else:
            self._answering(submissions)
            for submission, receipt in zip(submissions, receipts, strict=True):
                submission.receipt.set_result(receipt)

    def _answering(self, submissions: list[Submission]) -> None:
        with self._wake:
            self._unanswered -= len(submissions)
            self.queued_bytes -= sum(submission.size for submission in submissions)

    def _explained(self, error: BaseException) -> Exception:
        """An error to pass on. Only the store's messages are repeated, since another's may quote a row."""
        cause = str(error) if isinstance(error, _STORE_FAILURES) else None
        if cause is None and isinstance(error, FairwatchError):
            # Its traceback would keep the rows in memory.
            return error.with_traceback(None)
        self.errors += 1
        if time.monotonic() >= self._logged.get(type(error), 0):
            self._logged[type(error)] = time.monotonic() + _LOG_PAUSE_SECONDS
            log("worker error", logging.ERROR, error, cause=cause)
        if cause is not None:
            return Unavailable(f"the state cannot be used now: {cause or 'out of memory'}")
        return EngineFailure("fairwatch failed on this request. This is a bug; its log says where")
