"""What replicas and Spark streams ask of a hub."""

import asyncio
from dataclasses import replace

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fairwatch.common import persist
from fairwatch.common.logs import log
from fairwatch.daemon.keeper import Keeper
from fairwatch.daemon.receiving import Arrival, OtherConfig, Outdated, receive
from fairwatch.fleet.link import STALE
from fairwatch.fleet.reference import Reference
from fairwatch.server.requests import Json, body_of, daemon_of, keeper_of, on_worker


async def give_reference(request: Request) -> Response:
    daemon, keeper = daemon_of(request), _hub_keeper(request)

    def reference() -> bytes:
        keeper.catch_up()
        return persist.dumps(Reference.of(keeper.monitor, daemon.config.fleet.whole_share))

    return Response(await on_worker(request, reference), media_type="application/octet-stream")


async def take_shipment(request: Request) -> Json:
    keeper = _hub_keeper(request)
    arrival = await asyncio.to_thread(Arrival.of, await body_of(request))
    try:
        return Json(await on_worker(request, lambda: receive(keeper, arrival)))
    except (Outdated, OtherConfig) as error:
        raise HTTPException(STALE if isinstance(error, Outdated) else 409, str(error)) from None


async def retire_replica(request: Request) -> Json:
    """Its cursors stay, in case it comes back and sends again."""
    keeper, name = _hub_keeper(request), request.path_params["replica"]

    def retire() -> None:
        retired = replace(keeper.roster.member(name), stopped=True)
        keeper.roster.store(name, retired)
        keeper.roster.show(name, retired)
        keeper.publish()

    if name not in keeper.roster.members:
        raise HTTPException(404, f"no replica named {name!r} has been heard from")
    await on_worker(request, retire)
    log("replica retired", model=keeper.journal.model, replica=name)
    return Json({"replicas": keeper.report["replicas"]})


def _hub_keeper(request: Request) -> Keeper:
    if daemon_of(request).config.fleet.hub:
        raise HTTPException(409, "this fairwatch is a replica itself; `fleet.hub` must name the hub")
    return keeper_of(request)


ROUTES = [
    Route("/v1/models/{name}/reference", give_reference, methods=["POST"]),
    Route("/v1/models/{name}/shipments", take_shipment, methods=["POST"]),
    Route("/v1/models/{name}/replicas/{replica}", retire_replica, methods=["DELETE"]),
]
