"""The on-call pages. The worker only copies out a few sums; other threads read snapshots, measure and render."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from fairwatch.common.errors import FairwatchError
from fairwatch.common.times import now, parse_instant
from fairwatch.daemon.keeper import Keeper
from fairwatch.daemon.worker import Unavailable
from fairwatch.engine.history import Excerpt
from fairwatch.render import html
from fairwatch.render.briefing import alert_of, alerts_to_brief, snapshot_id
from fairwatch.render.charts import window_for
from fairwatch.render.words import Entry
from fairwatch.retrain.shelf import Shelf
from fairwatch.server.requests import daemon_of, keeper_of
from fairwatch.store.database import Database
from fairwatch.store.documents import Documents

_WAIT_SECONDS = 20.0
_SNAPSHOTS_LISTED = 20
# Pages hold the interpreter's lock while they render, so more at once would only slow ingest.
_RENDERERS = ThreadPoolExecutor(2, "fairwatch-page")


def fleet(request: Request) -> Response:
    return _page(html.fleet_page([_subject(request, keeper) for keeper in daemon_of(request).keepers.values()]))


def model(request: Request) -> Response:
    subject = _subject(request, keeper_of(request))
    window = request.query_params.get("window", subject.window)
    if window not in subject.model.windows:
        raise HTTPException(404, f"there is no window {window!r}; the model has {', '.join(subject.model.windows)}")
    with _snapshots(request, subject.name) as stored:
        others = [(key, found) for key, found in reversed(stored.all().items()) if found["alert"] is None]
    listed = {**subject.snapshots, **dict(others[:_SNAPSHOTS_LISTED])}
    settings = subject.model.retrain
    has_card = bool(settings and Shelf.of(daemon_of(request).config.state_dir, subject.name, settings).card.exists())
    excerpts = _excerpts(request, window)
    return _page(
        html.model_page(replace(subject, window=window, excerpts=excerpts, snapshots=listed, has_card=has_card))
    )


def snapshot(request: Request) -> Response:
    subject, key = _subject(request, keeper_of(request)), request.path_params["id"]
    with _snapshots(request, subject.name) as stored:
        found = stored.get(key)
    # An alert's link may be followed before its snapshot is ready, or after it has expired.
    named = next((alert for alert in subject.report["alerts"] if snapshot_id(alert) == key), None)
    alert = alert_of(subject.report, found) if found else named
    if not (about := found or alert):
        raise HTTPException(404, f"{subject.name} has no snapshot {key!r}; it may have expired")
    window = window_for(subject.model, subject.report, _age(subject.report, [about]), about["attribute"])
    excerpts = _excerpts(request, window, about["attribute"])
    return _page(html.snapshot_page(replace(subject, window=window, excerpts=excerpts), alert, found))


def incident(request: Request) -> Response:
    """Opens the attribute's open page, else its newest alert, else the model's page."""
    keeper, attribute = keeper_of(request), request.query_params.get("attribute")
    alerts = [alert for alert in keeper.report["alerts"] if attribute in (None, alert["attribute"])]
    alerts = [alert for alert in alerts if alert["severity"] == "page" and alert["ended"] is None] or alerts
    place = f"snapshots/{snapshot_id(alerts[-1])}" if alerts else f"../{quote(keeper.monitor.name, safe='')}"
    return RedirectResponse(place, 302)


def _subject(request: Request, keeper: Keeper) -> html.Subject:
    if keeper.fleet.hub:
        raise HTTPException(404, f"this fairwatch is a replica; its pages are on the hub, {keeper.fleet.hub}")
    name, settings, report = keeper.monitor.name, keeper.monitor.model, keeper.report
    alerts, arrival = alerts_to_brief(report), keeper.last_arrival.get("predictions")
    changes = [alert for alert in alerts if alert["severity"] == "page" or alert["rule"] != "limit"]
    with _snapshots(request, name) as stored:
        snapshots = {key: found for key in map(snapshot_id, alerts) if (found := stored.get(key))}
    return html.Subject(
        name,
        settings,
        report,
        snapshots,
        window_for(settings, report, _age(report, changes), changes[0]["attribute"] if changes else None),
        idle=None if arrival is None else now() - arrival,
        runbook=daemon_of(request).config.notify.runbook_url,
    )


def _age(report: Entry, alerts_or_snapshots: Iterable[Entry]) -> int:
    """How long ago the oldest of them began."""
    times = (each["onset"] or each.get("started") or each["taken"] for each in alerts_or_snapshots)
    return max((parse_instant(report["as_of"] or time) - parse_instant(time) for time in times), default=0)


@contextmanager
def _snapshots(request: Request, name: str) -> Iterator[Documents]:
    with closing(Database(daemon_of(request).config.state_dir, writer=False)) as database:
        yield Documents(database, name, "snapshots")


def _excerpts(request: Request, window: str, attribute: str | None = None) -> list[Excerpt]:
    """One call for each lane, so that rows are stored in between."""
    monitor, worker = keeper_of(request).monitor, daemon_of(request).worker
    lanes = [lane for lane in monitor.watched_lanes if attribute in (None, lane.view.attribute)]
    try:
        return [worker.call(partial(Excerpt.of, monitor, lane, window)).result(_WAIT_SECONDS) for lane in lanes]
    except TimeoutError:
        raise Unavailable("fairwatch is busy storing rows; this page will try again") from None


def _page(text: str, status: int = 200) -> Response:
    headers = {
        "Content-Security-Policy": f"{html.content_policy()}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
    }
    return HTMLResponse(text, status, headers)


def _route(path: str, show: Callable[[Request], Response]) -> Route:
    """A refusal is a page too, with a way back."""
    root = "../" * (path.count("/") - 1) or "./"

    def respond(request: Request) -> Response:
        try:
            return show(request)
        except HTTPException as error:
            return _page(html.problem_page(root, "Not found", error.detail), error.status_code)
        except FairwatchError as error:
            return _page(html.problem_page(root, "Not available", str(error)), 503)

    async def endpoint(request: Request) -> Response:
        return await asyncio.get_running_loop().run_in_executor(_RENDERERS, respond, request)

    return Route(path, endpoint, name=show.__name__)


ROUTES = [
    _route("/", fleet),
    _route("/models/{name}", model),
    _route("/models/{name}/incident", incident),
    _route("/models/{name}/snapshots/{id}", snapshot),
]
