"""The calls that a model server makes."""

import os
import time
import weakref
from collections.abc import Mapping
from typing import Any, Self

import orjson

from fairwatch.client.endpoint import Endpoint, Kind
from fairwatch.client.outbox import Outbox

_JSON = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE


class Client:
    """`log` and `label` only put the row in a bounded buffer; a background thread sends it. Neither raises.

    >>> monitor = Client("http://127.0.0.1:9747", "loans")
    >>> row_id = monitor.log({"age": 41, "region": "north"}, score=0.73)  # doctest: +SKIP
    >>> monitor.label(row_id, 1)  # doctest: +SKIP

    `columns` renames `id`, `time` and `label`, as the model's config does. A bad argument raises ValueError here, at
    start-up, and never later.
    """

    def __init__(
        self,
        url: str,
        model: str,
        *,
        token: str | None = None,
        ca_file: str | None = None,
        columns: Mapping[str, str] | None = None,
        interval: float = 0.5,
        max_bytes: int = 32 << 20,
        timeout: float = 10.0,
        exit_timeout: float = 5.0,
    ) -> None:
        if min(interval, max_bytes, timeout) <= 0 or exit_timeout < 0:
            raise ValueError("interval, max_bytes and timeout must be above 0, and exit_timeout at least 0")
        endpoint = Endpoint(url, model, token or os.environ.get("FAIRWATCH_WRITE_TOKEN"), ca_file, timeout)
        self._settings = endpoint, interval, max_bytes, exit_timeout
        self._id, self._time, self._label = ((columns or {}).get(role, role) for role in ("id", "time", "label"))
        self._outboxes: dict[int, Outbox] = {}
        self._closed = False
        weakref.finalize(self, _abandon, self._outboxes).atexit = False

    def log(self, row: Mapping[str, Any] | None = None, /, **fields: Any) -> Any:
        """Records one prediction: its score or decision, attributes and features. Returns its id, for `label`.

        A row with no id or time gets them now, so that the daemon knows a retry for a duplicate.
        """
        outbox = self._outbox()
        try:
            fields = fields if row is None else {**row, **fields}
            if fields.get(self._id) is None:
                fields[self._id] = outbox.new_id()
            if fields.get(self._time) is None:
                fields[self._time] = time.time()
        except Exception:
            outbox.drop("invalid", 1, "a row must be a mapping of column names to values")
            return None
        self._put(outbox, "predictions", fields)
        return fields[self._id]

    def label(self, id: Any, label: Any = None, **attributes: Any) -> None:
        """Records a prediction's outcome, or its true attribute, or both."""
        self._put(self._outbox(), "labels", {**attributes, self._id: id, self._label: label})

    def flush(self, timeout: float = 10.0) -> bool:
        """Waits for the rows so far to be answered. False if time ran out; `dropped` has any that were refused."""
        return self._outbox().flush(timeout)

    def close(self) -> None:
        """Sends what it can within `exit_timeout`, and drops the rest. It also happens at exit."""
        self._closed = True
        self._outbox().close()

    @property
    def sent(self) -> int:
        """Rows of this process that the daemon has stored."""
        return self._outbox().sent

    @property
    def pending(self) -> int:
        return self._outbox().pending

    @property
    def dropped(self) -> dict[str, int]:
        """Rows of this process that were lost, by reason."""
        return dict(self._outbox().dropped)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _put(self, outbox: Outbox, kind: Kind, fields: dict[str, Any]) -> None:
        # Encoding at once means that the caller may go on to change its objects.
        try:
            line = orjson.dumps(fields, _plain, _JSON)
        except Exception:
            outbox.drop("invalid", 1, "a value cannot be written as JSON")
        else:
            outbox.put(kind, line)

    def _outbox(self) -> Outbox:
        """Each process has its own: a forked child has no sender thread, and the buffered rows are its parent's."""
        pid = os.getpid()
        if (outbox := self._outboxes.get(pid)) is None:
            outbox = self._outboxes.setdefault(pid, Outbox(*self._settings, closed=self._closed))
            for inherited in set(self._outboxes) - {pid}:
                self._outboxes.pop(inherited, None)
        return outbox


def _plain(value: Any) -> Any:
    """Tensors and numpy's rarer types become numbers; decimals, timestamps and the like become text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _abandon(outboxes: dict[int, Outbox]) -> None:
    """A client that nobody holds any longer still sends its rows, and then its thread ends."""
    if outbox := outboxes.get(os.getpid()):
        outbox.abandoned = True
