"""Serves a crowd of small requests in rounds. One that finds the processor's caches cold costs twice as much."""

import asyncio
import time

# A pause delays nobody while the worker is waiting for this many more requests anyway.
CROWD = 8
_ROUND_SECONDS = 0.008


class Rounds:
    def __init__(self) -> None:
        self._next, self._ending = 0.0, False

    def end_soon(self) -> None:
        """Once the requests that have come are read, lets the next ones gather. A busy server never pauses."""
        if not self._ending:
            self._ending = True
            asyncio.get_running_loop().call_soon(self._pause)

    def _pause(self) -> None:
        time.sleep(max(self._next - time.monotonic(), 0))
        self._next, self._ending = time.monotonic() + _ROUND_SECONDS, False
