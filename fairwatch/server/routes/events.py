"""CloudEvents from a logger or the proxy. They are answered before they are read."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Route

from fairwatch.common.times import now
from fairwatch.daemon.jobs.events import Inbox
from fairwatch.daemon.worker import Overloaded
from fairwatch.server.requests import Json, body_of, daemon_of, keeper_of, stated_length
from fairwatch.sources.events import Delivery
from fairwatch.wire.cloudevents import BATCH_TYPE, has_envelope
from fairwatch.wire.limits import MAX_PAYLOAD_BYTES


async def take_events(request: Request) -> Json:
    """Only a sender that says `retries=true` is told of overload. A logger would just write an error and go on."""
    inbox = _inbox_of(request)
    headers = {
        name.decode("latin-1"): value.decode(errors="replace")
        for name, value in request.scope["headers"]
        if name.startswith(b"ce-") or name == b"content-type"
    }
    if "ce-type" not in headers and not has_envelope(headers):
        inbox.reader.drops.add("events", "not_an_event", "a request had no `Ce-Type` header and no envelope")
        raise HTTPException(400, f"not a CloudEvent: send `Ce-Type`, or `Content-Type: {BATCH_TYPE}`")
    try:
        queued = inbox.offer(Delivery(headers, await _limited_body(request, inbox), now()))
    except Overloaded:
        queued = False
    if not queued:
        if request.query_params.get("retries") == "true":
            raise Overloaded("events are arriving faster than they can be stored; send these again shortly")
        inbox.reader.drops.add("events", "overloaded")
    # The proxy learns here which header to copy; it passes on no others.
    return Json({"queued": queued, "id_header": inbox.reader.model.payload.id_header})


async def show_events(request: Request) -> Json:
    inbox = _inbox_of(request)
    reader = inbox.reader
    return Json(
        {
            **reader.counts,
            "pending": len(reader.pairing),
            "unstored_seconds": inbox.unstored_seconds,
            "dropped": [drop.describe() for drop in reader.drops.latest_first()],
        }
    )


async def _limited_body(request: Request, inbox: Inbox) -> bytes:
    if stated_length(request) > MAX_PAYLOAD_BYTES or len(body := await body_of(request)) > MAX_PAYLOAD_BYTES:
        inbox.reader.drops.add("events", "too_large")
        raise HTTPException(413, f"an event, or a batch of them, may be {MAX_PAYLOAD_BYTES >> 20} MB at most")
    return body


def _inbox_of(request: Request) -> Inbox:
    inbox: Inbox = daemon_of(request).jobs["events"][keeper_of(request).journal.model]
    return inbox


ROUTES = [
    Route("/v1/models/{name}/events", take_events, methods=["POST"]),
    Route("/v1/models/{name}/events", show_events),
]
