"""Erasing rows by id, and the whole state of a model that has left the config."""

import asyncio

from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Route

from fairwatch.common.errors import InputError
from fairwatch.common.logs import log
from fairwatch.daemon.erasure import erase
from fairwatch.server.requests import Json, daemon_of, keeper_of, on_worker, parsed
from fairwatch.store.checkpoints import stored_models
from fairwatch.store.housekeeping import remove_model

MAX_ERASED_IDS = 1_000_000


class EraseBody(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    ids: list[str] = Field(min_length=1, max_length=MAX_ERASED_IDS)
    reason: str = Field("", max_length=1000)


async def erase_rows(request: Request) -> Json:
    daemon, keeper, body = daemon_of(request), keeper_of(request), await parsed(request, EraseBody)
    rows = await asyncio.to_thread(erase, daemon, keeper, body.ids, body.reason)
    log("rows erased", model=keeper.journal.model, ids=len(body.ids), rows=rows)
    return Json({"rows": rows, "off_disk": await on_worker(request, daemon.sweep)})


async def erase_model(request: Request) -> Json:
    daemon, name = daemon_of(request), request.path_params["name"]
    if name in daemon.keepers:
        raise InputError(f"{name!r} is being watched; remove it from the config and reload first")
    if name not in await on_worker(request, lambda: stored_models(daemon.database)):
        raise HTTPException(404, f"nothing is stored for {name!r}")
    await on_worker(request, lambda: remove_model(daemon.database, name))
    log("state of a removed model deleted", model=name)
    return Json({"off_disk": await on_worker(request, daemon.sweep)})


ROUTES = [
    Route("/v1/models/{name}/erase", erase_rows, methods=["POST"]),
    Route("/v1/models/{name}", erase_model, methods=["DELETE"]),
]
