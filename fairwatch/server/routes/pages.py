"""The on-call pages. The worker only copies out a few sums and documents; another thread does the rest."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TypeVar
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from fairwatch.common.times import now, parse_instant
from fairwatch.daemon.keeper import Keeper
from fairwatch.daemon.worker import Unavailable
from fairwatch.engine.history import Excerpt
from fairwatch.render import html
from fairwatch.render.briefing import alerts_to_brief, snapshot_id
from fairwatch.render.charts import window_for
from fairwatch.render.words import Entry
from fairwatch.server.requests import daemon_of, keeper_of
from fairwatch.store.documents import Documents

_WAIT_SECONDS = 20.0
_ALERTS_SEARCHED = 50
Result = TypeVar("Result")


async def fleet(request: Request) -> Response:
    subjects = [
        await _on_worker(request, partial(_subject, request, keeper, None))
        for keeper in daemon_of(request).keepers.values()
    ]
    return await _page(html.fleet_page, subjects)


async def model(request: Request) -> Response:
    keeper, window = keeper_of(request), request.query_params.get("window")
    if window is not None and window not in (windows := keeper.monitor.model.windows):
        raise HTTPException(404, f"there is no window {window!r}; the model has {', '.join(windows)}")
    subject = await _on_worker(request, partial(_subject, request, keeper, window))
    newest = await _on_worker(request, partial(_newest_snapshots, keeper))
    excerpts = await _excerpts(request, subject.window, None)
    return await _page(html.model_page, replace(subject, excerpts=excerpts, snapshots=newest | {**subject.snapshots}))


async def snapshot(request: Request) -> Response:
    keeper, key = keeper_of(request), request.path_params["id"]
    found = (await _on_worker(request, partial(_snapshots, keeper, [key]))).get(key)
    subject = await _on_worker(request, partial(_subject, request, keeper, None))
    if found is None:
        # A page's link may be followed before its snapshot is ready, or after it has expired.
        if alert := next((alert for alert in subject.report["alerts"] if snapshot_id(alert) == key), None):
            return await _snapshot_page(request, subject, alert, None)
        raise HTTPException(404, f"{subject.name} has no snapshot {key!r}; it may have expired")
    alert = next((alert for alert in subject.report["alerts"] if alert["id"] == found["alert"]), None)
    return await _snapshot_page(request, subject, alert, found)


async def incident(request: Request) -> Response:
    """Opens the attribute's open page, else its newest alert, else the model's page."""
    keeper, attribute = keeper_of(request), request.query_params.get("attribute")
    alerts = [alert for alert in keeper.report["alerts"] if attribute in (None, alert["attribute"])]
    paging = [alert for alert in alerts if alert["severity"] == "page" and alert["ended"] is None]
    keys = [snapshot_id(alert) for alert in reversed(paging or alerts[-_ALERTS_SEARCHED:])]
    # Not every warning has a snapshot of its own.
    key = next(iter([*await _on_worker(request, partial(_snapshots, keeper, keys)), *keys]), None)
    return RedirectResponse(f"snapshots/{key}" if key else f"../{quote(keeper.monitor.name, safe='')}", 302)


async def _snapshot_page(request: Request, subject: html.Subject, alert: Entry | None, found: Entry | None) -> Response:
    about = found or alert
    assert about
    window = window_for(subject.model, subject.report, _began(filter(None, [found, alert])), about["attribute"])
    excerpts = await _excerpts(request, window, about["attribute"])
    return await _page(html.snapshot_page, replace(subject, window=window, excerpts=excerpts), alert, found)


def _subject(request: Request, keeper: Keeper, window: str | None) -> html.Subject:
    report, settings, arrival = keeper.report, keeper.monitor.model, keeper.last_arrival.get("predictions")
    alerts = alerts_to_brief(report)
    changes = [alert for alert in alerts if alert["severity"] == "page" or alert["rule"] != "limit"]
    return html.Subject(
        keeper.monitor.name,
        settings,
        report,
        _snapshots(keeper, map(snapshot_id, alerts)),
        window or window_for(settings, report, _began(changes), changes[0]["attribute"] if changes else None),
        idle=None if arrival is None else now() - arrival,
        runbook=daemon_of(request).config.notify.runbook_url,
    )


def _began(entries: Iterable[Entry]) -> int | None:
    times = (entry["onset"] or entry.get("started") for entry in entries)
    return min(map(parse_instant, filter(None, times)), default=None)


def _snapshots(keeper: Keeper, keys: Iterable[str]) -> dict[str, Entry]:
    documents = Documents(keeper.database, keeper.monitor.name, "snapshots")
    return {key: found for key in keys if (found := documents.get(key))}


def _newest_snapshots(keeper: Keeper) -> dict[str, Entry]:
    return dict(reversed(Documents(keeper.database, keeper.monitor.name, "snapshots").all().items()))


async def _excerpts(request: Request, window: str, attribute: str | None) -> list[Excerpt]:
    """One call for each lane, so that rows are stored in between."""
    monitor = keeper_of(request).monitor
    lanes = [lane for lane in monitor.lanes if not lane.view.by_version and attribute in (None, lane.view.attribute)]
    return [await _on_worker(request, partial(Excerpt.of, monitor, lane, window)) for lane in lanes]


async def _on_worker(request: Request, read: Callable[[], Result]) -> Result:
    try:
        return await asyncio.wait_for(asyncio.wrap_future(daemon_of(request).worker.call(read)), _WAIT_SECONDS)
    except TimeoutError:
        raise Unavailable("fairwatch is busy storing rows; this page will try again") from None


async def _page(render: Callable[..., str], *arguments: object, status: int = 200) -> Response:
    headers = {
        "Content-Security-Policy": f"{html.content_policy()}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
    }
    return HTMLResponse(await run_in_threadpool(render, *arguments), status, headers)


def _route(path: str, show: Callable[[Request], Awaitable[Response]]) -> Route:
    """A refusal is a page too, with a way back."""
    root = "../" * (path.count("/") - 1) or "./"

    async def endpoint(request: Request) -> Response:
        try:
            return await show(request)
        except HTTPException as error:
            return await _page(html.problem_page, root, "Not found", error.detail, status=error.status_code)
        except Unavailable as error:
            return await _page(html.problem_page, root, "Not available", str(error), status=503)

    return Route(path, endpoint, name=show.__name__)


ROUTES = [
    _route("/", fleet),
    _route("/models/{name}", model),
    _route("/models/{name}/incident", incident),
    _route("/models/{name}/snapshots/{id}", snapshot),
]
