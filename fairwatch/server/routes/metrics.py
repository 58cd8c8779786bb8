"""The Prometheus endpoint."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fairwatch.server.exposition import Exposition
from fairwatch.server.requests import daemon_of


async def scrape(request: Request) -> Response:
    state, daemon = request.app.state, daemon_of(request)
    if not hasattr(state, "exposition") or state.exposition.daemon is not daemon:
        state.exposition = Exposition(daemon)
    text = await asyncio.to_thread(state.exposition.text)
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")


ROUTES = [Route("/metrics", scrape)]
