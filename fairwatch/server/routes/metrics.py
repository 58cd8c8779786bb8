"""The Prometheus endpoint."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route


async def scrape(request: Request) -> Response:
    text = await asyncio.to_thread(request.app.state.exposition.text)
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")


ROUTES = [Route("/metrics", scrape)]
