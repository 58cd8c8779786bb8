"""Runs the daemon behind its HTTP server until it is told to stop."""

import signal
import socket

import uvicorn
from threadpoolctl import threadpool_limits

from fairwatch.common.errors import ConfigError
from fairwatch.common.logs import log
from fairwatch.config.root import Config, split_address
from fairwatch.daemon.daemon import Daemon
from fairwatch.server.app import create_app

_DRAIN_SECONDS = 15


def serve(config: Config) -> None:
    # The matrices are small, and idle BLAS threads spin on cores that the model server needs.
    threadpool_limits(1)
    daemon = Daemon(config)
    try:
        listener = listen_on(config.listen)
        settings = uvicorn.Config(
            create_app(daemon),
            log_config=None,
            access_log=False,
            lifespan="off",
            server_header=False,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        server = uvicorn.Server(settings)
        # Uvicorn raises the signal again once it has drained, which would skip the shutdown below.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, server.handle_exit)
        daemon.start()
        log(
            "ready",
            address=f"http://{config.listen.rpartition(':')[0]}:{listener.getsockname()[1]}",
            models=list(config.models),
        )
        server.run([listener])
    finally:
        daemon.stop()
    log("stopped")


def listen_on(address: str) -> socket.socket:
    host, port = split_address(address)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise ConfigError(f"cannot listen on {address}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
