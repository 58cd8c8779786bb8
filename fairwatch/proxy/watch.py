"""Reads the HTTP on one connection after its bytes have been passed on, and picks out the model's calls."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import httptools

from fairwatch.common.times import now

MAX_COPIED_BYTES = 4 << 20  # of one request or response
_HEADER_OVERHEAD_BYTES = 150
_MAX_PIPELINED = 64


@dataclass(slots=True)
class Message:
    time: int
    method: bytes = b""
    url: bytes = b""
    headers: dict[bytes, bytes] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)
    size: int = 0
    complete: bool = False

    @property
    def path(self) -> str:
        return self.url.partition(b"?")[0].decode("latin-1")


class Sink(Protocol):
    def copy(self, request: Message, response: Message) -> None: ...

    def drop(self, reason: str) -> None: ...


class _Collector:
    """The callbacks of httptools. A message stops being kept once it is over the limit."""

    def __init__(self, begun: Callable[[Message], None], headed: Callable[[], None], ended: Callable[[], None]) -> None:
        self.message, self._begun, self._ended = Message(0, complete=True), begun, ended
        self.on_headers_complete = headed
        self.unparsed = 0  # bytes since the last callback, which the parser may be holding

    def on_message_begin(self) -> None:
        self.message = Message(now())
        self._begun(self.message)

    def on_url(self, url: bytes) -> None:
        if self._fits(len(url)):
            self.message.url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        if self._fits(len(name) + len(value) + _HEADER_OVERHEAD_BYTES):
            self.message.headers[name.lower()] = value

    def on_body(self, part: bytes) -> None:
        if self._fits(len(part)):
            self.message.body += part

    def on_message_complete(self) -> None:
        self.message.complete = True
        self._ended()

    def _fits(self, size: int) -> bool:
        self.unparsed = 0
        self.message.size += size
        return self.message.size <= MAX_COPIED_BYTES


class Watch:
    """Never raises. Once it cannot follow a connection it stops reading it, and the traffic goes on."""

    def __init__(self, sink: Sink, is_call: Callable[[str], bool]) -> None:
        self._sink, self._is_call = sink, is_call
        self._unanswered: deque[Message] = deque()
        self._requests = _Collector(self._request_begun, self._request_headed, lambda: None)
        self._responses = _Collector(lambda _: None, self._response_headed, self._response_ended)
        self._request_parser = httptools.HttpRequestParser(self._requests)
        self._response_parser = httptools.HttpResponseParser(self._responses)
        self._following = True

    @property
    def busy(self) -> bool:
        return bool(self._unanswered) or not self._following

    def from_caller(self, data: bytes) -> None:
        while data:
            try:
                self._feed(self._request_parser, self._requests, data)
                return
            except httptools.HttpParserUpgrade as upgrade:
                data = self._ignore_upgrade(data[upgrade.args[0] :])

    def from_server(self, data: bytes) -> None:
        try:
            self._feed(self._response_parser, self._responses, data)
        except httptools.HttpParserUpgrade:
            self._following = False

    def server_closed(self) -> None:
        """A response that states no length ends here."""
        response = self._responses.message
        framed = response.headers.keys() & {b"content-length", b"transfer-encoding"}
        if self._following and self._unanswered and not response.complete and not framed:
            response.complete = True
            self._response_ended()

    def _feed(
        self, parser: httptools.HttpRequestParser | httptools.HttpResponseParser, into: _Collector, data: bytes
    ) -> None:
        if not self._following:
            return
        into.unparsed += len(data)
        try:
            parser.feed_data(data)
            lost = into.unparsed > MAX_COPIED_BYTES
        except httptools.HttpParserError:
            lost = True
        if lost and self._following:
            self._following = False
            self._unanswered.clear()
            self._sink.drop("not_http")

    def _ignore_upgrade(self, rest: bytes) -> bytes:
        """Java's client offers HTTP/2 with every call, and servers decline. The parser stops before the body."""
        request = self._requests.message
        framing = (name for name in (b"content-length", b"transfer-encoding") if name in request.headers)
        head = b"".join(b"%s: %s\r\n" % (name, request.headers[name]) for name in framing)
        self._request_parser = httptools.HttpRequestParser(self._requests)
        self._feed(self._request_parser, self._requests, b"POST / HTTP/1.1\r\n%s\r\n" % head)
        if self._following:
            self._unanswered.pop()
            request.complete = self._requests.message.complete
            self._requests.message = request
        return rest

    def _request_begun(self, request: Message) -> None:
        if len(self._unanswered) >= _MAX_PIPELINED:
            raise OverflowError("too many requests are waiting")
        self._unanswered.append(request)

    def _request_headed(self) -> None:
        self._requests.message.method = self._request_parser.get_method()

    def _response_headed(self) -> None:
        # The parser cannot know that the answer to HEAD has no body, so a new one takes over.
        if self._unanswered and self._unanswered[0].method == b"HEAD":
            self._unanswered.popleft()
            if self._unanswered:
                raise ValueError("a request is pipelined behind HEAD")
            self._responses = _Collector(lambda _: None, self._response_headed, self._response_ended)
            self._response_parser = httptools.HttpResponseParser(self._responses)

    def _response_ended(self) -> None:
        status, response = self._response_parser.get_status_code(), self._responses.message
        if status < 200 or not self._unanswered:
            return
        request = self._unanswered.popleft()
        if status < 300 and request.method == b"POST" and request.complete and self._is_call(request.path):
            if max(request.size, response.size) > MAX_COPIED_BYTES:
                self._sink.drop("too_large")
            elif request.body:
                self._sink.copy(request, response)
