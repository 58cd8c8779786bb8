"""Runs the proxy until it is told to stop."""

import asyncio
import resource
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

import uvloop

from fairwatch.common.errors import ConfigError
from fairwatch.common.logs import log
from fairwatch.proxy.relay import Relay
from fairwatch.proxy.sender import Sender
from fairwatch.proxy.watch import Watch

_DRAIN_SECONDS = 15
Address = tuple[str, int]


def run_proxy(listen: Address, upstream: Address, paths: Sequence[str], sender: Sender) -> None:
    # By default the sender's thread could keep a call waiting for 5 ms.
    sys.setswitchinterval(0.0002)
    # Each caller takes two descriptors.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    sender.start()
    try:
        uvloop.run(_serve(listen, upstream, paths, sender))
    finally:
        sender.stop()
    log("stopped")


async def _serve(listen: Address, upstream: Address, paths: Sequence[str], sender: Sender) -> None:
    def is_call(path: str) -> bool:
        return not paths or any(fnmatchcase(path, pattern) for pattern in paths)

    loop, relays, stopping = asyncio.get_running_loop(), set[Relay](), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stopping.set)
    # The daemon reloads on this signal, and one sent to both must not end the model's traffic.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        server = await loop.create_server(
            lambda: Relay(upstream, Watch(sender, is_call), relays), *listen, backlog=2048
        )
    except OSError as error:
        raise ConfigError(f"--listen: {error.strerror}") from None
    log("ready", listen=f"{listen[0]}:{server.sockets[0].getsockname()[1]}", upstream=f"{upstream[0]}:{upstream[1]}")
    await stopping.wait()
    server.close()
    deadline = time.monotonic() + _DRAIN_SECONDS
    while relays and time.monotonic() < deadline:
        for relay in [relay for relay in relays if not relay.busy]:
            relay.transport.close()
        await asyncio.sleep(0.02)
