"""Snapshots: listing, reading and taking one."""

import asyncio

from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Route

from fairwatch.daemon.jobs.snapshots import snapshots_of
from fairwatch.engine.cases import Question
from fairwatch.server.requests import Json, daemon_of, keeper_of, on_worker, parsed


class QuestionBody(BaseModel):
    model_config = ConfigDict(extra="forbid")
    attribute: str | None = None
    metric: str | None = None
    window: str | None = None


async def list_snapshots(request: Request) -> Json:
    found = await on_worker(request, snapshots_of(keeper_of(request)).all)
    return Json({"snapshots": list(reversed(found.values()))})


async def show_snapshot(request: Request) -> Json:
    documents, key = snapshots_of(keeper_of(request)), request.path_params["id"]
    if found := await on_worker(request, lambda: documents.get(key)):
        return Json(found)
    raise HTTPException(404, f"there is no snapshot {key!r}; it may have expired, or not be ready yet")


async def take_snapshot(request: Request) -> Json:
    keeper = keeper_of(request)
    has_body = request.headers.get("content-length", "0") != "0" or "transfer-encoding" in request.headers
    question = Question(**dict(await parsed(request, QuestionBody))) if has_body else Question()
    return Json(await asyncio.to_thread(daemon_of(request).jobs["snapshots"].take, keeper, question))


ROUTES = [
    Route("/v1/models/{name}/snapshots", list_snapshots),
    Route("/v1/models/{name}/snapshots", take_snapshot, methods=["POST"]),
    Route("/v1/models/{name}/snapshots/{id}", show_snapshot),
]
