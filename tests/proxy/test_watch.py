"""Picking calls out of a connection's bytes, with no sockets."""

from hypothesis import given, settings
from hypothesis import strategies as st

from fairwatch.proxy.watch import Watch
from tests.support.messages import message, ok, post


class Copies:
    def __init__(self):
        self.calls, self.drops = [], []
        self.drop = self.drops.append

    def copy(self, request, response):
        self.calls.append((request.body, response.body))


CHUNKED = b"\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n"
H2C = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\n"
# What the caller sends, what the server answers, and the calls in that.
EXCHANGES = [
    (post(b"in"), ok(b"out"), [(b"in", b"out")]),
    (b"POST / HTTP/1.1" + CHUNKED, b"HTTP/1.1 200 OK" + CHUNKED, [(b"ab", b"ab")]),
    (post(b"1") + post(b"2"), ok(b"3") + ok(b"4"), [(b"1", b"3"), (b"2", b"4")]),
    (post(b"wait", b"Expect: 100-continue\r\n"), b"HTTP/1.1 100 Continue\r\n\r\n" + ok(b"go"), [(b"wait", b"go")]),
    (post(b"java", H2C), ok(b"declined"), [(b"java", b"declined")]),
    (b"HEAD / HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\n", []),
    (b"GET /health HTTP/1.1\r\n\r\n", ok(b"fine"), []),
    (post(b"bad"), message(b"HTTP/1.1 500 Oops", b"error"), []),
    (post(b"other", path=b"/admin?x=1"), ok(b"done"), []),
]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(EXCHANGES), max_size=6), st.integers(1, 120))
def test_calls_are_picked_out_however_the_bytes_are_cut(exchanges, size):
    copies = Copies()
    watch = Watch(copies, lambda path: path != "/admin")
    for sent, answered, _ in exchanges:
        for feed, data in ((watch.from_caller, sent), (watch.from_server, answered)):
            for at in range(0, len(data), size):
                feed(data[at : at + size])
    assert (copies.calls, copies.drops) == ([call for *_, calls in exchanges for call in calls], [])
    assert not watch.busy


def test_an_answer_without_a_length_ends_with_the_connection_and_a_cut_one_is_no_call():
    for answer, calls in ((b"HTTP/1.0 200 OK\r\n\r\n0.75", [(b"in", b"0.75")]), (ok(b"0.75")[:-1], [])):
        copies = Copies()
        watch = Watch(copies, bool)
        watch.from_caller(post(b"in"))
        watch.from_server(answer)
        watch.server_closed()
        assert copies.calls == calls
