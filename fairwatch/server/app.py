"""The HTTP application."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.routing import Match
from starlette.types import Receive, Scope, Send

from fairwatch.common.errors import FairwatchError
from fairwatch.common.plugins import modules_in
from fairwatch.daemon.daemon import Daemon
from fairwatch.daemon.keeper import EngineFailure
from fairwatch.daemon.worker import Overloaded, Unavailable
from fairwatch.decode.limits import TooLargeError
from fairwatch.server import routes
from fairwatch.server.exposition import Exposition
from fairwatch.server.requests import Json

_STATUS: dict[type, int] = {TooLargeError: 413, Overloaded: 429, EngineFailure: 500, Unavailable: 503}
_REFUSALS = (HTTPException, FairwatchError, ClientDisconnect)
_BRING_ROWS = ("/predictions", "/labels", "/events")


class App(Starlette):
    def __init__(self, daemon: Daemon) -> None:
        every = [route for module in modules_in(routes) for route in module.ROUTES]
        super().__init__(routes=every, exception_handlers=dict.fromkeys(_REFUSALS, _refusal))
        self.state.bytes_being_read = 0
        self.serve(daemon)
        self._busiest = {
            route.path.rpartition("/")[2]: route
            for route in every
            if route.path.endswith(_BRING_ROWS) and "POST" in route.methods
        }

    def serve(self, daemon: Daemon) -> None:
        self.state.daemon, self.state.exposition = daemon, Exposition(daemon)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Nearly every request brings rows. Those skip the middleware and router, which cost as much as their route."""
        route = self._busiest.get(scope["path"].rpartition("/")[2])
        if not route or (found := route.matches(scope))[0] is not Match.FULL:
            await super().__call__(scope, receive, send)
            return
        request = Request({**scope, **found[1], "app": self}, receive)
        try:
            response = await route.endpoint(request)
        except _REFUSALS as error:
            response = await _refusal(request, error)
        await response(scope, receive, send)


async def _refusal(request: Request, error: Exception) -> Json:
    if isinstance(error, HTTPException):
        return Json({"error": error.detail}, error.status_code, error.headers)
    status = _STATUS.get(type(error), 400)
    return Json({"error": str(error)}, status, {"Retry-After": "1"} if status in (429, 503) else None)
