"""Passes bytes between a caller and the model server. Nothing is rewritten, and nothing waits for the copy."""

import asyncio
from collections.abc import Callable
from typing import cast

from fairwatch.proxy.watch import Watch

_CONNECT_SECONDS = 10
_NO_SERVER = b'{"error":"the model server cannot be reached"}'
_BAD_GATEWAY = (
    b"HTTP/1.1 502 Bad Gateway\r\ncontent-type: application/json\r\ncontent-length: %d\r\nconnection: close\r\n\r\n%s"
    % (len(_NO_SERVER), _NO_SERVER)
)


class _End(asyncio.Protocol):
    """One of the two sockets. A slow reader slows its writer, so the proxy holds next to nothing."""

    transport: asyncio.Transport
    other: "_End"

    def __init__(self, observe: Callable[[bytes], None]) -> None:
        self._observe = observe

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if not self.other.transport.is_closing():
            self.other.transport.write(data)
        self._observe(data)

    def pause_writing(self) -> None:
        if not self.other.transport.is_closing():
            self.other.transport.pause_reading()

    def resume_writing(self) -> None:
        if not self.other.transport.is_closing():
            self.other.transport.resume_reading()


class _ServerEnd(_End):
    def __init__(self, caller: "Relay") -> None:
        super().__init__(caller.watch.from_server)
        self.other = self._caller = caller

    def eof_received(self) -> None:
        self._caller.watch.server_closed()

    def connection_lost(self, error: Exception | None) -> None:
        self.other.transport.close()


class Relay(_End):
    """The caller's end. Each caller's connection has one of its own to the server."""

    def __init__(self, upstream: tuple[str, int], watch: Watch, open_relays: set["Relay"]) -> None:
        super().__init__(watch.from_caller)
        self.watch, self._upstream, self._open = watch, upstream, open_relays
        self._early: list[bytes] = []
        self._connected = self._refused = self._finished = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._open.add(self)
        self._connecting = asyncio.create_task(self._connect())

    def data_received(self, data: bytes) -> None:
        if self._connected:
            super().data_received(data)
        elif not self._refused:
            self._early.append(data)
            self.transport.pause_reading()

    def eof_received(self) -> bool:
        """A caller may close its sending half and still wait for the answer."""
        self._finished = True
        if self._connected and not self.other.transport.is_closing():
            self.other.transport.write_eof()
        return not self._refused

    def connection_lost(self, error: Exception | None) -> None:
        self._open.discard(self)
        self._connecting.cancel()
        if self._connected:
            self.other.transport.close()

    @property
    def busy(self) -> bool:
        return self.watch.busy or bool(self._early)

    async def _connect(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                _, self.other = await loop.create_connection(lambda: _ServerEnd(self), *self._upstream)
        except OSError:
            self._refuse()
            return
        self._connected = True
        if self._early and not self.transport.is_closing():
            self.transport.resume_reading()
            self.data_received(b"".join(self._early))
            self._early.clear()
        if self._finished:
            self.eof_received()

    def _refuse(self) -> None:
        """Closing with the request unread would reset the connection, and the caller might not see the 502."""
        self._refused = True
        self._early.clear()
        if not self.transport.is_closing():
            self.transport.write(_BAD_GATEWAY)
            self.transport.resume_reading()
            asyncio.get_running_loop().call_later(1, self.transport.close)
