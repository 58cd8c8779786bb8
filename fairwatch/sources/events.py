"""Turns the events of KServe's and Seldon's loggers, and of the proxy, into batches."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from fairwatch.common.logs import log
from fairwatch.config.model import Model
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import Batch
from fairwatch.decode.calls import Calls, call_reader, call_time
from fairwatch.sources.drops import Drops
from fairwatch.sources.pairing import Half, Pairing, Recent, Side
from fairwatch.wire import cloudevents
from fairwatch.wire.bodies import Body, expanded, from_base64, parse_body
from fairwatch.wire.calls import CallIds
from fairwatch.wire.cloudevents import DROPPED, EXCHANGE, PROXY_DROPS, Event, forwarded_header
from fairwatch.wire.limits import MAX_PAYLOAD_BYTES, MAX_VALUES, Unreadable

_SIDES: dict[str, Side] = {
    "org.kubeflow.serving.inference.request": "request",
    "org.kubeflow.serving.inference.response": "response",
    "io.seldon.serving.inference.request": "request",
    "io.seldon.serving.inference.response": "response",
}
_FEEDBACK = "io.seldon.serving.feedback"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_KINDS: tuple[Kind, ...] = ("predictions", "labels")


class Delivery(NamedTuple):
    """One POST, as it came."""

    headers: Mapping[str, str]
    body: bytes
    arrival: int


class EventReader:
    """Belongs to one thread. Others may read `counts`, `drops` and the length of `pairing`."""

    def __init__(self, name: str, model: Model) -> None:
        self.drops = Drops(name)
        self.counts = dict.fromkeys(("received", "read", "response_first", "feedback", "ignored"), 0)
        self.pairing = Pairing(lambda reason: self.drops.add("events", reason))
        self._seen, self._answered = Recent(), Recent()
        self.configure(model)

    def configure(self, model: Model) -> None:
        self.model, self._reader = model, call_reader(model)
        self._calls = {kind: Calls(model) for kind in _KINDS}
        self._parsed_bytes = 0

    def read(self, delivery: Delivery) -> Iterator[None]:
        """Pauses whenever so many rows have gathered that `take` is due."""
        if not cloudevents.has_envelope(delivery.headers):
            with self._counting("events", "predictions"):
                self._event(cloudevents.binary_event(delivery.headers, delivery.body), delivery.arrival)
            yield from self._pause_if_full()
            return
        envelopes = []
        with self._counting("events", "predictions"):
            envelopes = cloudevents.envelopes(delivery.body)
        for envelope in envelopes:
            with self._counting("events", "predictions"):
                self._event(cloudevents.structured_event(envelope), delivery.arrival)
            yield from self._pause_if_full()

    def take(self) -> list[tuple[Kind, Batch]]:
        gathered, self._calls = self._calls, {kind: Calls(self.model) for kind in _KINDS}
        self._parsed_bytes = 0
        return [(kind, calls.batch()) for kind, calls in gathered.items() if calls]

    def _pause_if_full(self) -> Iterator[None]:
        values = self._calls["predictions"].values + self._calls["labels"].values
        if values > MAX_VALUES or self._parsed_bytes > MAX_PAYLOAD_BYTES:
            yield

    def _parse(self, data: bytes, may_be_csv: bool = False) -> Body:
        data = expanded(data)
        self._parsed_bytes += len(data)
        return parse_body(data, may_be_csv)

    @contextmanager
    def _counting(self, source: str, kind: Kind) -> Iterator[None]:
        """Whatever is wrong with one event, the others go on."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, Unreadable):
                log("event reader error", logging.ERROR, error)
                error = Unreadable("reader_error", "fairwatch failed on an event; see the daemon's log")
            self.drops.add(source, error.reason, str(error))
            self._calls[kind].reject(self._line, error)

    @property
    def _line(self) -> int:
        return self.counts["received"] or 1

    def _event(self, event: Event, arrival: int) -> None:
        self.counts["received"] += 1
        get = event.attributes.get
        kind, seldon_id = get("type", ""), get("requestid")
        call = (get("namespace"), get("inferenceservicename"), seldon_id or get("id"))
        component = get("modelid") if seldon_id else get("component")
        if kind not in _SIDES and kind not in (_FEEDBACK, EXCHANGE, DROPPED):
            raise Unreadable("unknown_type", "the event's type is not one that KServe's or Seldon's logger sends")
        if not call[2] or (kind.startswith("io.seldon.serving.inference") and not seldon_id):
            raise Unreadable("not_an_event", "the event has no `id`, or is Seldon's and has no `requestid`")
        if self._seen.repeats((call, component, kind, get("time"), event.data)):
            # The proxy resends when it is unsure, which loses nothing.
            if kind not in (EXCHANGE, DROPPED):
                self.drops.add("events", "duplicate")
        elif kind == EXCHANGE:
            self._exchange(event, arrival)
        elif kind == DROPPED:
            self._proxy_drops(event)
        elif kind == _FEEDBACK:
            self._feedback("events", event.data, self._ids(event))
        elif component and (listed := self.model.payload.components) and component not in listed:
            self.counts["ignored"] += 1
        elif component not in (None, "", "predictor") and not seldon_id and not self.model.payload.components:
            self.drops.add("events", "other_component")
        else:
            half = Half(_SIDES[kind], event.data, self._ids(event), get("time"), arrival)
            if other := self.pairing.partner((call, component), half):
                self.counts["response_first"] += other.side == "response"
                self._pair(*((other, half) if other.side == "request" else (half, other)), call, component)

    def _pair(self, request: Half, response: Half, call: object, component: str | None) -> None:
        if not request.data:
            self.counts["ignored"] += 1  # a metadata or health call
            return
        ids = request.ids if request.ids.stated or not response.ids.stated else response.ids
        rows = self._reader.prediction(self._parse(request.data), self._parse(response.data), ids)
        # Each node of a Seldon graph logs the same call, which must not count once for each.
        node_is_new = not self._answered.repeats((call, component))
        if self._answered.repeats(call) and node_is_new:
            raise Unreadable("several_components", "several graph nodes log each call; see `payload.components`")
        self._calls["predictions"].add(self._line, rows, call_time(request.time) if request.time else request.arrival)
        self.counts["read"] += 1

    def _feedback(self, source: str, data: bytes, ids: CallIds) -> None:
        with self._counting(source, "labels"):
            self._calls["labels"].add(self._line, self._reader.feedback(self._parse(data), ids))
            self.counts["feedback"] += 1

    def _exchange(self, event: Event, arrival: int) -> None:
        with self._counting("proxy", "predictions"):
            bodies, get = parse_body(event.data), event.attributes.get
            request, response = from_base64(bodies.field("request")), from_base64(bodies.field("response"))
            ids = CallIds(self._stated_id(event), forwarded_header(event, "seldon-puid"))
            if get("subject") == "feedback":
                self._feedback("proxy", request, ids)
                return
            is_csv = "csv" in (forwarded_header(event, "content-type") or "")
            rows = self._reader.prediction(self._parse(request, is_csv), self._parse(response, is_csv), ids)
            self._calls["predictions"].add(self._line, rows, call_time(time) if (time := get("time")) else arrival)
            self.counts["read"] += 1

    def _proxy_drops(self, event: Event) -> None:
        counts = parse_body(event.data)
        for reason in PROXY_DROPS:
            if type(count := counts.field(reason)) is int and count > 0:
                self.drops.add("proxy", reason, count=count)

    def _ids(self, event: Event) -> CallIds:
        stated, own = self._stated_id(event), event.attributes.get("id", "")
        if seldon_id := event.attributes.get("requestid"):
            return CallIds(stated, seldon_id)
        return CallIds(stated, generated=own) if _UUID.fullmatch(own) else CallIds(stated, own)

    def _stated_id(self, event: Event) -> str | None:
        return forwarded_header(event, name) if (name := self.model.payload.id_header) else None
