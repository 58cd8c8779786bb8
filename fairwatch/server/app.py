"""The HTTP application."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from fairwatch.common.errors import FairwatchError
from fairwatch.common.plugins import modules_in
from fairwatch.daemon.daemon import Daemon
from fairwatch.daemon.keeper import EngineFailure
from fairwatch.daemon.worker import Overloaded, Unavailable
from fairwatch.decode.limits import TooLargeError
from fairwatch.server import routes
from fairwatch.server.requests import Json

_STATUS: dict[type, int] = {TooLargeError: 413, Overloaded: 429, EngineFailure: 500, Unavailable: 503}


def create_app(daemon: Daemon) -> Starlette:
    every = [route for module in modules_in(routes) for route in module.ROUTES]
    app = Starlette(
        # Routes are tried in turn, and nearly every request brings rows.
        routes=sorted(every, key=lambda route: not route.path.endswith(("/predictions", "/events"))),
        exception_handlers={HTTPException: _refusal, FairwatchError: _refusal, ClientDisconnect: _refusal},
    )
    app.state.daemon, app.state.bytes_being_read = daemon, 0
    return app


async def _refusal(request: Request, error: Exception) -> Json:
    if isinstance(error, HTTPException):
        return Json({"error": error.detail}, error.status_code, error.headers)
    status = _STATUS.get(type(error), 400)
    return Json({"error": str(error)}, status, {"Retry-After": "1"} if status in (429, 503) else None)
