"""CloudEvents over HTTP, in binary, structured and batch mode."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

import orjson

from fairwatch.wire.bodies import expanded, from_base64, parse_body
from fairwatch.wire.limits import MAX_ROWS, Unreadable

BATCH_TYPE = "application/cloudevents-batch+json"
# What `fairwatch proxy` sends: a request with its response, and its counts of those that it had to drop.
EXCHANGE, DROPPED = "fairwatch.proxy.exchange", "fairwatch.proxy.dropped"
PROXY_DROPS = ("overloaded", "too_large", "not_http", "refused")


class Event(NamedTuple):
    attributes: dict[str, str]
    data: bytes


def has_envelope(headers: Mapping[str, str]) -> bool:
    return headers.get("content-type", "").lower().startswith("application/cloudevents")


def envelopes(body: bytes) -> list[Any]:
    document = parse_body(expanded(body)).document
    if isinstance(document, list) and len(document) > MAX_ROWS:
        raise Unreadable("too_large", f"a batch may have {MAX_ROWS:,} events at most")
    return document if isinstance(document, list) else [document]


def binary_event(headers: Mapping[str, str], body: bytes) -> Event:
    """Header names are in lower case."""
    attributes = {
        name[3:]: unquote(value) if "%" in value else value for name, value in headers.items() if name[:3] == "ce-"
    }
    return Event(attributes, body)


def structured_event(envelope: Any) -> Event:
    if not isinstance(envelope, dict):
        raise Unreadable("not_an_event", "an envelope is not a JSON object")
    data = envelope.get("data")
    try:
        attributes = {
            name: value if isinstance(value, str) else orjson.dumps(value).decode()
            for name, value in envelope.items()
            if value is not None and name not in ("data", "data_base64")
        }
        if envelope.get("data_base64") is not None:
            return Event(attributes, from_base64(envelope["data_base64"]))
        # A relay that does not know the payload's type carries it as a string.
        return Event(
            attributes, b"" if data is None else data.encode() if isinstance(data, str) else orjson.dumps(data)
        )
    except (orjson.JSONEncodeError, UnicodeEncodeError):
        raise Unreadable("not_json", "the envelope is not valid JSON, or is nested too deeply") from None


def forwarded_header(event: Event, name: str) -> str | None:
    """A header of the original call. KServe and the proxy forward them in `metadata`."""
    name = name.lower()
    if name in ("ce-id", "seldon-puid") and event.attributes.get("type") != EXCHANGE:
        return event.attributes.get("id" if name == "ce-id" else "requestid")
    try:
        headers = orjson.loads(event.attributes.get("metadata", "{}"))
    except orjson.JSONDecodeError:
        return None
    for key, values in headers.items() if isinstance(headers, dict) else ():
        if key.lower() == name:
            return ",".join(map(str, values)) if isinstance(values, list) else str(values)
    return None
