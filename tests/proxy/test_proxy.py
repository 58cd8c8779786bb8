import gzip
import json
import os
import socket
import threading
from contextlib import closing, contextmanager
from subprocess import run

import httpx
import pytest

from fairwatch.proxy.watch import MAX_COPIED_BYTES
from tests.support import ROOT
from tests.support.daemon import cli, eventually, free_port
from tests.support.forked import ForkedDaemon
from tests.support.messages import ok, post
from tests.support.programs import missing
from tests.support.proxy import SERVED, TRAIN, gaps_both_ways, running_proxy
from tests.support.servers import server
from tests.support.tokens import bearer, export_tokens

MLSERVER = ROOT / ".rigs/mlserver"


@contextmanager
def scripted_server():
    """Yields its port, and `exchange`, which checks that bytes pass through a proxy both ways as they are."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)

        def exchange(proxy, sent, answer, meanwhile=lambda: None):
            with socket.create_connection(("127.0.0.1", proxy.port), 60) as caller, listener.accept()[0] as upstream:
                upstream.settimeout(60)
                for writer, reader, data in ((caller, upstream, sent), (upstream, caller, answer)):
                    writing = threading.Thread(target=send_and_finish, args=(writer, data))
                    writing.start()
                    with reader.makefile("rb") as stream:
                        assert stream.read() == data
                    writing.join()
                    if writer is caller:
                        meanwhile()

        yield listener.getsockname()[1], exchange


def send_and_finish(connection, data):
    connection.sendall(data)
    connection.shutdown(socket.SHUT_WR)


def test_traffic_passes_unchanged_while_the_daemon_is_down_and_its_calls_arrive_later(tmp_path, monkeypatch):
    export_tokens(monkeypatch)
    payload = {"features": "person", "score": "risk.p", "id_header": "X-Ref"}
    daemon = ForkedDaemon(tmp_path, {"models": {"m": SERVED | {"payload": payload}}})
    daemon.http.headers.update(bearer("read"))
    body, answer = b'{"person": {"group": "a"}}', ok(gzip.compress(b'{"risk": {"p": 0.7}}'), b"X-ODD:  Case\r\n")
    with scripted_server() as (port, exchange), running_proxy(tmp_path, port, daemon.url, "--buffer-mb", "1") as proxy:
        exchange(proxy, post(body, b"x-ref: first\r\nAuthorization: secret\r\n"), answer)
        exchange(proxy, post(body + b" " * (2 << 20)), answer)
        exchange(proxy, post(os.urandom(3 * MAX_COPIED_BYTES)), ok(os.urandom(3 * MAX_COPIED_BYTES)))
        exchange(proxy, b"\x16\x03\x01 not HTTP", b"nor this")
        exchange(proxy, post(body), ok(b"<html>"))
        eventually(lambda: "cannot send to the daemon" in proxy.log.read_text())
        with closing(daemon):
            daemon.start().report_with(accepted=1, rejected=1)
            dropped = daemon.series("fairwatch_dropped_total", source="proxy")
            assert {item.labels["reason"]: item.value for item in dropped} == dict.fromkeys(
                ("overloaded", "too_large", "not_http", "not_json"), 1
            )
            # A call under way at SIGTERM is finished and copied.
            exchange(proxy, post(body, b"X-Ref: last\r\n"), answer, meanwhile=proxy.terminate)
            assert proxy.wait(60) == 0
            daemon.http.post("/v1/models/m/labels", content="id,label\nfirst,1\nlast,0\n", headers=bearer("write"))
            daemon.report_with(accepted=2, labelled=2)


def test_a_model_server_that_is_down_gives_502(tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        with running_proxy(tmp_path, port, f"http://127.0.0.1:{port}") as proxy:
            assert httpx.post(proxy.url, json={}, trust_env=False).status_code == 502


def test_an_upstream_that_cannot_be_served_is_refused_clearly():
    result = cli("proxy", "--model", "m", "--upstream", "https://127.0.0.1:1/predict")
    assert (result.returncode, "--upstream: expected HOST:PORT" in result.stderr) == (2, True)


def test_real_mlserver_through_the_proxy_gives_the_gaps_computed_directly(tmp_path, daemon):
    if not (MLSERVER / "installed").exists():
        missing("MLServer is not installed; see .ci/install/40-mlserver.sh")
    folder, port = tmp_path / "served", free_port()
    folder.mkdir()
    run([MLSERVER / "bin/python", "-c", TRAIN], cwd=folder, check=True)
    ports = {"http_port": port, "grpc_port": free_port(), "metrics_endpoint": None}
    (folder / "settings.json").write_text(json.dumps({"host": "127.0.0.1", "parallel_workers": 0} | ports))
    model = {"name": "m", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "model.joblib"}}
    (folder / "model-settings.json").write_text(json.dumps(model))
    url, watching = f"http://127.0.0.1:{port}", daemon({"models": {"m": SERVED}})
    command = [MLSERVER / "bin/mlserver", "start", "."]
    with (
        server(command, folder, url, "/v2/models/m/ready"),
        running_proxy(tmp_path, port, watching.url) as proxy,
    ):
        gaps = gaps_both_ways(watching, proxy.url, url)
    for measured, direct in gaps.values():
        assert direct > 0.05
        assert measured == pytest.approx(direct, abs=1e-6)
