"""Re-baselining and waivers."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict
from starlette.requests import Request
from starlette.routing import Route

from fairwatch.alerts.book import Waiver
from fairwatch.common.times import now, parse_instant
from fairwatch.engine.operations import Rebaseline, Waive
from fairwatch.server.requests import Json, keeper_of, on_worker, parsed
from fairwatch.store.entries import Operation

Instant = Annotated[int, BeforeValidator(lambda value: parse_instant(str(value)))]


class RebaselineBody(BaseModel):
    model_config = ConfigDict(extra="forbid")
    reason: str
    attribute: str | None = None
    since: Instant | None = None


class WaiverBody(BaseModel):
    model_config = ConfigDict(extra="forbid")
    reason: str
    attribute: str
    metric: str | None = None
    until: Instant


async def rebaseline(request: Request) -> Json:
    return await _operate(request, Rebaseline(now(), **dict(await parsed(request, RebaselineBody))))


async def waive(request: Request) -> Json:
    return await _operate(request, Waive(now(), Waiver(**dict(await parsed(request, WaiverBody)))))


async def _operate(request: Request, operation: Operation) -> Json:
    keeper = keeper_of(request)
    await on_worker(request, lambda: keeper.operate(operation))
    return Json({"change": keeper.report["changes"][-1], "baseline": keeper.report["baseline"]})


ROUTES = [
    Route("/v1/models/{name}/baseline", rebaseline, methods=["POST"]),
    Route("/v1/models/{name}/waivers", waive, methods=["POST"]),
]
