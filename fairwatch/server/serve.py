"""Runs the daemon behind its HTTP server until it is told to stop, and reloads its config on SIGHUP."""

import asyncio
import gc
import logging
import resource
import signal
import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress

import uvicorn
import uvloop
from threadpoolctl import threadpool_limits

from fairwatch.common.errors import ConfigError, FairwatchError
from fairwatch.common.logs import log
from fairwatch.config.access import Tls
from fairwatch.config.root import Config, split_address
from fairwatch.daemon.daemon import Daemon
from fairwatch.server.access import Guard
from fairwatch.server.app import App
from fairwatch.server.gate import Gate

_DRAIN_SECONDS = 15
MAX_CONNECTIONS = 4096


def serve(load: Callable[[], Config]) -> None:
    # The matrices are small, and idle BLAS threads spin on cores that the model server needs.
    threadpool_limits(1)
    # Every connection and every mapped ledger file holds a descriptor.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    # A request waits this long for the worker each time that it needs the interpreter; the default is 5 ms.
    sys.setswitchinterval(0.001)
    # A full collection would otherwise walk every imported module, and stall requests meanwhile.
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    uvloop.run(Service(load).run())
    log("stopped")


class Service:
    """The listener lasts as long as the process. The daemon behind it is replaced at each reload."""

    def __init__(self, load: Callable[[], Config]) -> None:
        self._hangup = asyncio.Event()
        # Loading the state may take a while, and a hangup meanwhile must not be lost.
        signal.signal(signal.SIGHUP, lambda *_: self._hangup.set())
        self._load, config = load, load()
        guard = Guard.of(config)
        self._tls = _with_certificate(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), config.tls) if config.tls else None
        self.daemon = Daemon(config)
        self._app = App(self.daemon)
        self._gate = Gate(self._app, guard)
        settings = uvicorn.Config(
            self._gate,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        settings.load()
        settings.ssl = self._tls
        self._server = uvicorn.Server(settings)
        self._fatal: Exception | None = None

    async def run(self) -> None:
        config, reloading = self.daemon.config, asyncio.create_task(self._reload_on_hangup())
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self._hangup.set)
        # Uvicorn raises the signal again once it has drained, which would skip the shutdown below.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._server.handle_exit)
        try:
            listener = listen_on(config.listen)
            self.daemon.start()
            address = f"{config.scheme}://{config.listen.rpartition(':')[0]}:{listener.getsockname()[1]}"
            log("ready", address=address, models=list(config.models), tokens=bool(self._gate.guard.tokens))
            await self._server.serve([listener])
        finally:
            self._server.should_exit = True
            self._hangup.set()
            await reloading
            await asyncio.to_thread(self.daemon.stop)
        if self._fatal:
            raise self._fatal

    async def _reload_on_hangup(self) -> None:
        while await self._hangup.wait() and not self._server.should_exit:
            self._hangup.clear()
            try:
                config, guard = await asyncio.to_thread(self._checked_config)
                async with self._gate.closed():
                    await asyncio.to_thread(self._replace_daemon, config)
                    self._gate.guard = guard
                if self._tls and config.tls:
                    _with_certificate(self._tls, config.tls)
                log("config reloaded", models=list(config.models))
            except Exception as error:
                self.daemon.reload_failed = True
                known = isinstance(error, FairwatchError)
                log("config not reloaded", logging.ERROR, None if known else error, cause=str(error) if known else None)

    def _checked_config(self) -> tuple[Config, Guard]:
        old, new = self.daemon.config, self._load()
        if (old.listen, old.scheme, old.state_dir.resolve()) != (new.listen, new.scheme, new.state_dir.resolve()):
            raise ConfigError("changing `listen` or `state_dir`, or turning `tls` on or off, needs a restart")
        if new.tls:
            _with_certificate(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), new.tls)
        return new, Guard.of(new)

    def _replace_daemon(self, config: Config) -> None:
        previous = self.daemon.config
        self.daemon.reloading = True
        self.daemon.stop()
        try:
            self._start(config)
        except Exception:
            try:
                self._start(previous)
            except Exception as error:
                self._fatal, self._server.should_exit = error, True
            raise

    def _start(self, config: Config) -> None:
        daemon = Daemon(config)
        try:
            daemon.start()
        except Exception:
            daemon.stop()
            raise
        self.daemon = daemon
        self._app.serve(daemon)


def _with_certificate(context: ssl.SSLContext, tls: Tls) -> ssl.SSLContext:
    try:
        context.load_cert_chain(tls.cert_file, tls.key_file, password="")
    except OSError as error:
        cause = "not a PEM certificate and its unencrypted key" if isinstance(error, ssl.SSLError) else error.strerror
        raise ConfigError(f"tls: {tls.cert_file}, {tls.key_file}: {cause}") from None
    return context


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
