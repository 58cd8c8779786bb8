"""Predictions and labels coming in."""

from functools import partial

from starlette.requests import Request
from starlette.routing import Route

from fairwatch.config.sources import Kind
from fairwatch.daemon.submissions import Submission
from fairwatch.server.pacing import CROWD, Rounds
from fairwatch.server.requests import Json, body_of, daemon_of, keeper_of, outcome

_ROUNDS = Rounds()


async def take_rows(kind: Kind, request: Request) -> Json:
    """A body in which no row is usable is an error, so that a sender that checks only the status notices."""
    submission = Submission(keeper_of(request).journal.model, kind, await body_of(request))
    worker = daemon_of(request).worker
    stored = worker.submit(submission)
    if worker.awaited >= CROWD:
        _ROUNDS.end_soon()
    receipt = await outcome(stored)
    if receipt["accepted"] or receipt["duplicate"] or not receipt["rejected"]:
        return Json(receipt)
    return Json({"error": f"no usable rows: {receipt['problems'][0]['message']}"} | receipt, 400)


ROUTES = [
    Route("/v1/models/{name}/predictions", partial(take_rows, "predictions"), methods=["POST"]),
    Route("/v1/models/{name}/labels", partial(take_rows, "labels"), methods=["POST"]),
]
