"""The one thread that touches monitors and writes to the store."""

import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from fairwatch.common.errors import FairwatchError, InputError
from fairwatch.common.logs import log
from fairwatch.daemon.keeper import Keeper
from fairwatch.daemon.submissions import Receipt, Submission

MAX_QUEUED_BYTES = 128 << 20
_GATHERED_BYTES = 4 << 20
_IDLE_SECONDS = 0.1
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
        self._thread = threading.Thread(target=self._run, name="fairwatch-worker", daemon=True)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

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
            if self.queued_bytes and self.queued_bytes + submission.size > MAX_QUEUED_BYTES:
                raise Overloaded("rows are arriving faster than they can be stored; send these again shortly")
            self.queued_bytes += submission.size
            # A sender that hangs up does not take its rows back.
            submission.receipt.set_running_or_notify_cancel()
            self._submissions.append(submission)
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
                calls, self._calls = self._calls, deque()
                gathered = self._gather()
            for submissions in gathered:
                self._ingest(submissions)
            for function, future in calls:
                try:
                    future.set_result(function())
                except Exception as error:
                    future.set_exception(self._explained(error))
            for keeper in list(self.keepers.values()):
                try:
                    keeper.attend()
                except Exception as error:
                    self._explained(error)

    def _gather(self) -> list[list[Submission]]:
        """Neighbours of one model and kind go together; a model's order is kept."""
        groups: list[list[Submission]] = []
        latest: dict[str, list[Submission]] = {}
        taken = 0
        while self._submissions and taken < _GATHERED_BYTES:
            submission = self._submissions.popleft()
            taken += submission.size
            if submission.model not in latest or latest[submission.model][0].kind != submission.kind:
                latest[submission.model] = []
                groups.append(latest[submission.model])
            latest[submission.model].append(submission)
        self.queued_bytes -= taken
        return groups

    def _ingest(self, submissions: list[Submission]) -> None:
        try:
            receipts = self.keepers[submissions[0].model].ingest(submissions)
        except Exception as error:
            if isinstance(error, InputError) and len(submissions) > 1:
                for submission in submissions:
                    self._ingest([submission])
                return
            explained = self._explained(error)
            for submission in submissions:
                submission.receipt.set_exception(explained)
        else:
            for submission, receipt in zip(submissions, receipts, strict=True):
                submission.receipt.set_result(receipt)

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, FairwatchError):
            return error
        self.errors += 1
        log("worker error", logging.ERROR, error)
        return (
            Unavailable(f"the state could not be written: {error}")
            if isinstance(error, OSError | sqlite3.Error)
            else error
        )
