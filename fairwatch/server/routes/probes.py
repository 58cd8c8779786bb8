"""Liveness and readiness. Neither needs a token, and a reload fails neither."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from fairwatch.server.requests import daemon_of


async def alive(request: Request) -> PlainTextResponse:
    daemon = daemon_of(request)
    return _answer(daemon.worker.alive or daemon.reloading, "the worker has stopped")


async def ready(request: Request) -> PlainTextResponse:
    daemon = daemon_of(request)
    return _answer((daemon.ready and daemon.worker.alive) or daemon.reloading, "not ready")


def _answer(well: bool, otherwise: str) -> PlainTextResponse:
    return PlainTextResponse("ok\n") if well else PlainTextResponse(f"{otherwise}\n", 503)


ROUTES = [Route("/healthz", alive), Route("/readyz", ready)]
