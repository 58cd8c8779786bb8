"""The runbook that alerts link to."""

from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Route

from fairwatch.delivery.runbook import runbook_page


def runbook(request: Request) -> HTMLResponse:
    return HTMLResponse(runbook_page())


ROUTES = [Route("/runbook", runbook)]
