"""Sends the copied calls to the daemon from a thread. While the daemon is away they wait, up to a limit."""

import logging
import ssl
import threading
import time
import uuid
from base64 import b64encode
from collections import Counter, deque
from datetime import UTC, datetime
from typing import Any

import httpx
import orjson

from fairwatch.common.logs import log
from fairwatch.common.times import SECOND
from fairwatch.proxy.watch import Message
from fairwatch.wire.cloudevents import BATCH_TYPE, DROPPED, EXCHANGE

_BATCH_BYTES = 1 << 20
_SEND_SECONDS, _RETRY_SECONDS, _TIMEOUT_SECONDS = 0.2, 1.0, 10.0
_LAST_TRY_SECONDS = 5.0


class Sender:
    def __init__(self, url: httpx.URL, token: str | None, max_bytes: int) -> None:
        headers = {"content-type": BATCH_TYPE} | ({"authorization": f"Bearer {token}"} if token else {})
        self._http = httpx.Client(
            headers=headers, timeout=_TIMEOUT_SECONDS, trust_env=False, verify=ssl.create_default_context()
        )
        self._url, self._max_bytes = url.copy_add_param("retries", "true"), max_bytes
        self._queue: deque[tuple[Message, Message]] = deque()
        self._bytes, self._drops, self._lock = 0, Counter[str](), threading.Lock()
        # The first request is empty: its answer names the header that holds the id.
        self._unsent: list[dict[str, Any]] | None = []
        self._id_header: str | None = None
        self._trouble: str | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="fairwatch-sender", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(_LAST_TRY_SECONDS)
        if lost := len(self._queue) + _calls_in(self._unsent or []) + self._drops.total():
            log("calls not sent", logging.WARNING, calls=lost)

    def copy(self, request: Message, response: Message) -> None:
        size = request.size + response.size
        with self._lock:
            if self._bytes + size > self._max_bytes:
                self._drops["overloaded"] += 1
            else:
                self._bytes += size
                self._queue.append((request, response))

    def drop(self, reason: str, count: int = 1) -> None:
        with self._lock:
            self._drops[reason] += count

    def _run(self) -> None:
        while True:
            last = self._stopping.is_set()
            began, sent = time.monotonic(), self._send()
            if last and not (sent and self._queue):
                return
            if not sent or (self._bytes < _BATCH_BYTES and not last):
                self._stopping.wait(began + (_SEND_SECONDS if sent else _RETRY_SECONDS) - time.monotonic())

    def _send(self) -> bool:
        """A batch is resent as it was, so that the daemon knows one that it already has."""
        if self._unsent is None:
            self._unsent = self._next_batch() or None
        if self._unsent is None:
            return True
        try:
            reply = self._http.post(self._url, content=orjson.dumps(self._unsent))
            answer = reply.json()
            if reply.is_success:
                self._id_header = answer["id_header"]
            elif reply.status_code in (400, 413):
                self.drop("refused", _calls_in(self._unsent))
            else:
                return self._note(f"{reply.status_code}: {answer['error']}")
        except httpx.HTTPError as error:
            return self._note(str(error) or type(error).__name__)
        except (ValueError, KeyError, TypeError):
            return self._note(f"{reply.status_code}: the answer is not fairwatch's")
        self._unsent = None
        return self._note(None)

    def _note(self, trouble: str | None) -> bool:
        if trouble and trouble != self._trouble:
            log("cannot send to the daemon", logging.WARNING, cause=trouble)
        elif self._trouble and not trouble:
            log("sending to the daemon again")
        self._trouble = trouble
        return trouble is None

    def _next_batch(self) -> list[dict[str, Any]]:
        taken, size = [], 0
        with self._lock:
            drops, self._drops = +self._drops, Counter()
            while self._queue and size < _BATCH_BYTES:
                taken.append(self._queue.popleft())
                size += sum(message.size for message in taken[-1])
            self._bytes -= size
        return [self._exchange(*call) for call in taken] + ([_event(DROPPED, dict(drops))] if drops else [])

    def _exchange(self, request: Message, response: Message) -> dict[str, Any]:
        """Of the headers, which may hold credentials, only those that are needed leave the proxy."""
        headers = response.headers | request.headers
        needed = ("content-type", "seldon-puid", (self._id_header or "").lower())
        metadata = {name: [value.decode(errors="replace")] for name in needed if (value := headers.get(name.encode()))}
        bodies = {"request": b64encode(request.body).decode(), "response": b64encode(response.body).decode()}
        return _event(EXCHANGE, bodies) | {
            "time": datetime.fromtimestamp(request.time / SECOND, UTC),
            "subject": "feedback" if request.path.endswith("/feedback") else "prediction",
            "metadata": orjson.dumps(metadata).decode(),
        }


def _event(kind: str, data: dict[str, Any]) -> dict[str, Any]:
    return {"specversion": "1.0", "type": kind, "id": uuid.uuid4().hex, "source": "fairwatch-proxy", "data": data}


def _calls_in(batch: list[dict[str, Any]]) -> int:
    return sum(event["type"] == EXCHANGE for event in batch)
