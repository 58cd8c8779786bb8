"""How far a hub's detectors may go. One replica's slice of traffic can have a gap that the whole does not."""

from collections.abc import Collection
from dataclasses import dataclass, field

from fairwatch.common.times import DAWN, NEVER, now
from fairwatch.fleet.roster import Member

# A lagging replica holds pages back for at most twice this many times `silent_after`.
_PATIENCE = 2.5


@dataclass
class Pace:
    """Detectors wait for the slowest replica that is shipping predictions, but not for ever."""

    silent_after: int
    _listening_since: int = field(default_factory=now)
    _last_shipment: int = field(default_factory=now)
    _noted_at: int = DAWN
    _clocks: tuple[int, int] = (DAWN, DAWN)  # the hub's clock at the last two looks

    def note_shipment(self) -> None:
        """After an outage, whichever replica is back first must wait for the others."""
        if now() - self._last_shipment > self.silent_after:
            self._listening_since = now()
        self._last_shipment = now()

    def hold(self, members: Collection[Member], clock: int | None) -> int:
        if now() - self._noted_at > _PATIENCE * self.silent_after:
            self._noted_at, self._clocks = now(), (self._clocks[1], DAWN if clock is None else clock)
        since = now() - self.silent_after
        reached = [
            own.reached
            for own in members
            if own.reached is not None and not own.stopped and max(own.shipped, self._listening_since) > since
        ]
        return max(min(reached), self._clocks[0]) if len(reached) > 1 else NEVER
