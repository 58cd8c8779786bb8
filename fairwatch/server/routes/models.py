"""The models' current state."""

import asyncio

from starlette.requests import Request
from starlette.routing import Route

from fairwatch.server.requests import Json, daemon_of, keeper_of

_WAIT_SECONDS = 10.0


async def list_models(request: Request) -> Json:
    return Json({"models": {name: keeper.report for name, keeper in daemon_of(request).keepers.items()}})


async def show_model(request: Request) -> Json:
    """Includes every acknowledged row, unless the worker is too busy to say so soon."""
    keeper = keeper_of(request)
    if not keeper.is_current:
        await asyncio.wait([asyncio.wrap_future(daemon_of(request).worker.call(keeper.refresh))], timeout=_WAIT_SECONDS)
    return Json(keeper.report)


ROUTES = [Route("/v1/models", list_models), Route("/v1/models/{name}", show_model)]
