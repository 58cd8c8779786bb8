"""The HTTP application."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request

from fairwatch.common.errors import FairwatchError
from fairwatch.common.plugins import modules_in
from fairwatch.daemon.daemon import Daemon
from fairwatch.daemon.worker import Overloaded, Unavailable
from fairwatch.server import routes
from fairwatch.server.requests import Json


def create_app(daemon: Daemon) -> Starlette:
    app = Starlette(
        routes=[route for module in modules_in(routes) for route in module.ROUTES],
        exception_handlers={HTTPException: _refusal, FairwatchError: _refusal},
    )
    app.state.daemon = daemon
    return app


async def _refusal(request: Request, error: Exception) -> Json:
    if isinstance(error, HTTPException):
        return Json({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, Overloaded | Unavailable):
        return Json({"error": str(error)}, 429 if isinstance(error, Overloaded) else 503, {"Retry-After": "1"})
    return Json({"error": str(error)}, 400)
