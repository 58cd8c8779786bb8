"""A model's retrains: their record, the latest model card, and a run on demand."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Route

from fairwatch.common.times import format_instant
from fairwatch.daemon.jobs.retraining import Retraining
from fairwatch.retrain.shelf import Shelf
from fairwatch.server.requests import Json, daemon_of, keeper_of


def runs(request: Request) -> Json:
    name, job = _job_of(request)
    if request.method == "POST" and not job.request(name, "demand"):
        raise HTTPException(409, f"a retrain of {name!r} is already waiting or running")
    status = job.statuses[name]
    body = {
        "state": "running" if status.running else "waiting" if status.waiting else "idle",
        "next": status.due and format_instant(status.due),
        "failed": status.failed,
        "runs": status.runs,
        "shadow": job.shadows.get(name),
    }
    return Json(body, 202 if request.method == "POST" else 200)


def card(request: Request) -> HTMLResponse:
    name, job = _job_of(request)
    path = Shelf.of(job.daemon.config.state_dir, name, job.settings[name]).card
    if not path.exists():
        raise HTTPException(404, f"no retrain of {name!r} has finished yet")
    return HTMLResponse(path.read_bytes())


def _job_of(request: Request) -> tuple[str, Retraining]:
    keeper_of(request)
    name, job = request.path_params["name"], daemon_of(request).jobs.get("retraining")
    if job is None or name not in job.statuses:
        raise HTTPException(404, f"{name!r} has no `retrain` section in the config; `retrain: {{}}` is enough")
    return name, job


ROUTES = [
    Route("/v1/models/{name}/retrain", runs, methods=["GET", "POST"]),
    Route("/models/{name}/card", card),
]
