"""Pairs the request and response events of a call, in either order, within bounded memory."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Literal

from fairwatch.common.times import MINUTE
from fairwatch.wire.calls import CallIds

MAX_PENDING = 10_000
MAX_PENDING_BYTES = 64 << 20
PATIENCE = 2 * MINUTE
_REMEMBERED = 50_000
Side = Literal["request", "response"]


@dataclass(slots=True)
class Half:
    side: Side
    data: bytes
    ids: CallIds
    time: str | None
    arrival: int
    # Two calls had this id at once, so nothing with it can be paired safely.
    contested: bool = False

    @property
    def size(self) -> int:
        return len(self.data) + len(self.time or "") + len(self.ids.stated or "") + len(self.ids.shared or "")


class Recent:
    """Remembers the hashes of the latest things that it was shown."""

    def __init__(self) -> None:
        self._newer, self._older = set[int](), set[int]()

    def repeats(self, thing: Hashable) -> bool:
        mark = hash(thing)
        if mark in self._newer or mark in self._older:
            return True
        if len(self._newer) >= _REMEMBERED:
            self._newer, self._older = set(), self._newer
        self._newer.add(mark)
        return False


class Pairing:
    """`drop` is told the reason for each half that is given up."""

    def __init__(self, drop: Callable[[str], None]) -> None:
        self._drop = drop
        self._pending: OrderedDict[int, Half] = OrderedDict()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._pending)

    def partner(self, call: Hashable, half: Half) -> Half | None:
        """The other half, if it has come. Otherwise this one waits for it."""
        key = hash(call)
        if (other := self._pending.pop(key, None)) is not None:
            self._bytes -= other.size
            if other.contested:
                self._drop("id_reused")
                half = other
            elif other.side != half.side:
                return other
            elif other.data == half.data:
                self._give_up(other)  # the caller tried again
            else:
                self._drop("id_reused")
                self._drop("id_reused")
                half = Half(half.side, b"", CallIds(), None, half.arrival, contested=True)
        self._pending[key] = half
        self._bytes += half.size
        while len(self._pending) > MAX_PENDING or self._bytes > MAX_PENDING_BYTES:
            self._give_up_oldest()
        return None

    def expire(self, moment: int) -> None:
        while self._pending and next(iter(self._pending.values())).arrival < moment - PATIENCE:
            self._give_up_oldest()

    def _give_up_oldest(self) -> None:
        half = self._pending.popitem(last=False)[1]
        self._bytes -= half.size
        self._give_up(half)

    def _give_up(self, half: Half) -> None:
        if not half.contested:
            self._drop("no_response" if half.side == "request" else "no_request")
