"""The one middleware: checks access, and holds requests back while the config is reloaded."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairwatch.server.access import Guard
from fairwatch.server.requests import Json

_PROBES = ("/healthz", "/readyz")
_FINISH_SECONDS, _HOLD_SECONDS = 5, 20
# Another origin may not load a reply as a script or an image either.
_HEADERS = {b"x-content-type-options": b"nosniff", b"cross-origin-resource-policy": b"same-origin"}


class Gate:
    def __init__(self, app: ASGIApp, guard: Guard) -> None:
        self.app, self.guard = app, guard
        self._open = asyncio.Event()
        self._open.set()
        self._inside = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message["headers"])
                message["headers"] = [*message["headers"], *(pair for pair in _HEADERS.items() if pair[0] not in own)]
            await send(message)

        try:
            await self._admit(scope)
        except HTTPException as refusal:
            return await Json({"error": refusal.detail}, refusal.status_code, refusal.headers)(scope, receive, send)
        self._inside += 1
        try:
            await self.app(scope, receive, send_guarded if scope["method"] == "GET" else send)
        finally:
            self._inside -= 1

    @asynccontextmanager
    async def closed(self) -> AsyncIterator[None]:
        """New requests wait, and those under way get a moment to finish."""
        self._open.clear()
        try:
            for _ in range(_FINISH_SECONDS * 100):
                if not self._inside:
                    break
                await asyncio.sleep(0.01)
            yield
        finally:
            self._open.set()

    async def _admit(self, scope: Scope) -> None:
        if scope["path"] in _PROBES:
            return
        self.guard.check(scope)
        if not self._open.is_set() and scope["path"] != "/metrics":
            try:
                await asyncio.wait_for(self._open.wait(), _HOLD_SECONDS)
            except TimeoutError:
                raise HTTPException(503, "the config is being reloaded", {"Retry-After": "5"}) from None
