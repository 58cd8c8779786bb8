"""Predictions and labels coming in."""

import asyncio
from functools import partial

from starlette.requests import Request
from starlette.routing import Route

from fairwatch.config.sources import Kind
from fairwatch.daemon.submissions import Submission
from fairwatch.server.requests import Json, body_of, daemon_of, keeper_of


async def take_rows(kind: Kind, request: Request) -> Json:
    """A body in which no row is usable is an error, so that a sender that checks only the status notices."""
    submission = Submission(keeper_of(request).journal.model, kind, await body_of(request))
    receipt = await asyncio.wrap_future(daemon_of(request).worker.submit(submission))
    if receipt["accepted"] or receipt["duplicate"] or not receipt["rejected"]:
        return Json(receipt)
    return Json({"error": f"no usable rows: {receipt['problems'][0]['message']}"} | receipt, 400)


ROUTES = [
    Route("/v1/models/{name}/predictions", partial(take_rows, "predictions"), methods=["POST"]),
    Route("/v1/models/{name}/labels", partial(take_rows, "labels"), methods=["POST"]),
]
