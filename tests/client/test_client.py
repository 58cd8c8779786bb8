import gc
import json
import subprocess
import sys
import threading
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from fairwatch import Client
from tests.support.daemon import eventually
from tests.support.logs import config_for, gap_of, make_log, report_on


class Receiver(BaseHTTPRequestHandler):
    """Keeps what it is sent, and answers with each of `statuses` in turn and then with a receipt. 0 hangs up."""

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        server.requests.append((self.path, self.headers["Authorization"], body))
        server.open.wait(60)
        status = server.statuses.pop(0) if server.statuses else 200
        if server.forward:
            server.forward(body)
        if status:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b'{"rejected": 0, "problems": []}' if status == 200 else b'{"error": "no"}')

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("fairwatch.client.outbox._FIRST_PAUSE", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.requests, server.statuses, server.open, server.forward = [], [], threading.Event(), None
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.rows = lambda: [json.loads(line) for *_, body in server.requests for line in body.splitlines()]
        server.open.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.open.set()
        server.shutdown()


def test_the_daemon_counts_each_row_once_through_lost_replies_and_an_outage(daemon, server):
    running, log = daemon(config_for()), make_log(3000).select("score", "group", "label")
    server.forward, server.statuses = running.post, [0, 503]
    with Client(server.url, "m", interval=60) as relayed:
        ids = [relayed.log(row) for row in log.drop("label").iter_rows(named=True)]
        assert relayed.flush(60) and (relayed.sent, relayed.dropped) == (3000, {})
    running.report_with(accepted=3000, duplicate=6000)

    running.kill()
    with Client(running.url, "m") as client:
        for row_id, label in zip(ids, log["label"], strict=True):
            client.label(row_id, label)
        client.log(group="a")
        assert not client.flush(0.2) and client.pending == 3001
        running.start()
        assert client.flush(60) and (client.sent, client.dropped) == (3000, {"rejected": 1})
    report = running.report_with(accepted=3000, labelled=3000)
    assert gap_of(report, "tpr")["value"] == pytest.approx(gap_of(report_on(log), "tpr")["value"])

    with Client(running.url, "other") as misnamed:
        misnamed.log(score=0.5)
        assert misnamed.flush(60) and misnamed.dropped == {"refused": 1}


def test_logging_goes_on_while_the_daemon_hangs_and_every_row_is_accounted_for(server, caplog):
    server.open.clear()
    client = Client(server.url, "m", max_bytes=100_000, timeout=60)
    client.log(score=0.5)
    eventually(lambda: server.requests)
    threads = [threading.Thread(target=lambda: [client.log(score=0.5) for _ in range(1000)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert client.sent == 0 and 400 < client.pending < 1000 and client.dropped == {"full": 4001 - client.pending}
    server.open.set()
    assert client.flush(60)
    client.close()
    assert len({row["id"] for row in server.rows()}) == client.sent == 4001 - client.dropped["full"]
    assert len(server.requests) == 2
    eventually(lambda: "the buffer is full" in caplog.text)


def test_nothing_that_is_logged_raises(server):
    class Unprintable:
        def __str__(self):
            raise RuntimeError

    circular = {}
    circular["self"] = circular
    with Client(server.url, "m") as client:
        for row in (7, "text", circular, {"x": Unprintable()}, {"x": "\ud800"}, {"x": "y" * 2_000_000}):
            client.log(row)
        client.label(Unprintable(), 1)
    client.log(score=0.5)
    assert client.dropped == {"invalid": 7, "closed": 1} and not server.requests


def test_a_row_is_sent_as_it_was_when_logged(server):
    row = {"score": np.float32(0.5), "flag": np.bool_(True), "sum": Decimal("1.5"), "gone": float("nan"), "all": [1]}
    with Client(server.url + "/prefix/", "a model", token="secret", columns={"id": "key", "time": "at"}) as client:
        assert client.log(row, key=0, at=datetime(2026, 1, 1, tzinfo=UTC)) == 0
        row["all"].append(2)
        client.log(pd.Series({"score": 0.25, "key": 1, "at": 5}))
        client.label(0, sex="female")
    assert "key" not in row
    assert server.rows() == [
        {
            "score": 0.5,
            "flag": True,
            "sum": "1.5",
            "gone": None,
            "all": [1],
            "key": 0,
            "at": "2026-01-01T00:00:00+00:00",
        },
        {"score": 0.25, "key": 1, "at": 5},
        {"sex": "female", "key": 0, "label": None},
    ]
    assert server.requests[-1][:2] == ("/prefix/v1/models/a%20model/labels", "Bearer secret")


@pytest.mark.parametrize(
    ("statuses", "dropped"), [([429] * 7, {}), ([500] * 5, {"refused": 1}), ([401], {"refused": 1})]
)
def test_overload_is_waited_out_and_a_refused_batch_holds_up_nothing(server, statuses, dropped):
    server.statuses = list(statuses)
    with Client(server.url, "m", interval=60) as client:
        for _ in range(2):
            client.log(score=0.5)
            assert client.flush(30)
    assert client.dropped == dropped and client.sent == 2 - len(dropped) and not server.statuses


def test_closing_gives_up_in_time_and_counts_the_rest(server, caplog):
    server.open.clear()
    with Client(server.url, "m", exit_timeout=0.05) as client:
        client.log(score=0.5)
    assert (client.dropped, client.pending) == ({"closed": 1}, 0) and "dropped 1 rows" in caplog.text


def test_a_forgotten_client_sends_its_rows_and_its_thread_ends(server):
    before = set(threading.enumerate())
    Client(server.url, "m", interval=0.01).log(score=0.5)
    gc.collect()
    eventually(lambda: server.requests and set(threading.enumerate()) <= before)
    assert len(server.rows()) == 1


FORKING = """
import multiprocessing, os, sys
before = set(sys.modules)
from fairwatch import Client
foreign = {name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names
assert {name for name in foreign if not name.startswith("_")} == {"fairwatch", "orjson"}, foreign

client = Client(sys.argv[1], "m", interval=600, exit_timeout=60)
client.log(who="parent")
if not os.fork():
    client.log(who="fork")
    sys.exit()
os.wait()
worker = multiprocessing.get_context("fork").Process(target=client.log, kwargs={"who": "worker"})
worker.start()
worker.join()
client.log(who="parent again")
"""


def test_each_process_sends_its_own_rows_at_exit(server):
    subprocess.run([sys.executable, "-c", FORKING, server.url], check=True, timeout=120)
    assert [row["who"] for row in server.rows()] == ["fork", "worker", "parent", "parent again"]
    assert len({row["id"] for row in server.rows()}) == 4


@pytest.mark.parametrize("url", ["127.0.0.1:9747", "ftp://127.0.0.1", "http://127.0.0.1:port"])
def test_a_bad_url_is_refused_at_start_up(url):
    with pytest.raises(ValueError):
        Client(url, "m")
