"""Liveness and readiness."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from fairwatch.server.requests import daemon_of


async def alive(request: Request) -> PlainTextResponse:
    return (
        PlainTextResponse("ok\n")
        if daemon_of(request).worker.alive
        else PlainTextResponse("the worker has stopped\n", 503)
    )


async def ready(request: Request) -> PlainTextResponse:
    return await alive(request) if daemon_of(request).ready else PlainTextResponse("not ready\n", 503)


ROUTES = [Route("/healthz", alive), Route("/readyz", ready)]
