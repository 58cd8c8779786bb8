import gzip
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fairwatch.server import exposition
from tests.support.forked import ForkedDaemon
from tests.support.keeping import kept
from tests.support.logs import OBSERVED, REGION, config_for, make_log


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with closing(ForkedDaemon(tmp_path_factory.mktemp("serving"), config_for())) as daemon:
        yield daemon.start()


def test_a_reload_under_load_refuses_no_request(running):
    parts = list(make_log(3000).drop("id").iter_slices(50))
    before = running.report()["rows"]["accepted"]
    with ThreadPoolExecutor(2) as pool:
        replies = pool.map(running.post, parts)
        assert running.reload(config_for(OBSERVED | REGION))["event"] == "config reloaded"
        assert {reply.status_code for reply in replies} == {200}
    assert running.report()["rows"]["accepted"] == before + 3000
    assert running.series("fairwatch_gap", attribute="region")


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (config_for(treshold=1), "threshold"),
        (config_for(baseline={"file": "absent.csv"}), "absent.csv"),
        (config_for() | {"state_dir": "elsewhere"}, "needs a restart"),
    ],
)
def test_a_bad_config_leaves_the_old_one_running(running, config, cause):
    assert cause in running.reload(config)["cause"]
    assert running.post(make_log(5).drop("id")).json()["accepted"] == 5
    assert running.series("fairwatch_config_reload_failed")[0].value == 1
    running.reload(config_for())
    assert running.series("fairwatch_config_reload_failed")[0].value == 0


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.parametrize("rows", [4000, 6000], ids=["database", "file"])
def test_a_disk_that_takes_no_more_gives_503_and_recovers(running, rows):
    log, before = make_log(rows).drop("id"), running.report()["rows"]["accepted"]
    usual = resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
    refused = running.post(log)
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert running.report()["rows"]["accepted"] == before
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, usual)
    assert running.post(log).status_code == 200
    assert running.report()["rows"]["accepted"] == before + rows


def test_a_body_that_is_too_large_is_refused_before_it_is_sent(running):
    with socket.create_connection(("127.0.0.1", running.port), 30) as client:
        client.sendall(b"POST /v1/models/m/labels HTTP/1.1\r\nHost: localhost\r\nContent-Length: 700000000\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.1 413"
    assert running.post(gzip.compress(b"{}\n" * 3_000_000, 1)).status_code == 413


def test_series_past_the_limit_are_counted(tmp_path, monkeypatch):
    with kept(tmp_path, config_for()) as daemon:
        daemon.post(make_log(1000))
        daemon.report()
        whole = exposition.Exposition(daemon.daemon).text().splitlines()
        monkeypatch.setattr(exposition, "MAX_SERIES", 20)
        cut = exposition.Exposition(daemon.daemon).text().splitlines()
    dropped = sum(line.startswith(b"fairwatch_") for line in whole) - sum(
        line.startswith(b"fairwatch_") for line in cut
    )
    assert dropped > 0
    assert b'fairwatch_series_dropped{model="m"} %d.0' % dropped in cut
