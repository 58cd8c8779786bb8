import gzip
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from fairwatch.daemon.jobs.events import MAX_QUEUED_BYTES
from fairwatch.wire.limits import MAX_PAYLOAD_BYTES
from tests.support.daemon import eventually
from tests.support.events import (
    MODEL,
    ROW,
    SCORE,
    encoded,
    kserve_headers,
    requests_for,
    seldon_headers,
)
from tests.support.logs import gap_of


def post(running, headers, body, model="m", **options):
    return running.http.post(f"/v1/models/{model}/events", headers=headers, content=encoded(body), **options)


def test_the_daemon_gives_the_same_gaps_for_every_format_and_says_what_it_could_not_read(daemon):
    random = np.random.default_rng(0)
    sexes, scores = random.integers(2, size=200), random.random(200)
    requests = requests_for({"age": list(range(200)), "sex": sexes.tolist()})
    formats = ["v1", "v2 nested", "v2 flat", "pd"]
    running = daemon({"models": dict.fromkeys([*formats, "m"], MODEL)})
    for name, encoding in zip(formats, ({}, {"content-encoding": "gzip"}) * 2, strict=True):
        post(running, kserve_headers("response"), {"predictions": scores.tolist()}, name)
        assert post(
            running, kserve_headers("request") | encoding, gzip.compress(encoded(requests[name])), name
        ).is_success
    reports = [running.report_with(name, accepted=200) for name in formats]
    assert all(report["gaps"] == reports[0]["gaps"] for report in reports)
    assert gap_of(reports[0])["value"] == pytest.approx(np.ptp([(scores[sexes == s] >= 0.5).mean() for s in (0, 1)]))

    assert post(running, kserve_headers("request", "at the limit"), bytes(MAX_PAYLOAD_BYTES)).status_code == 200
    assert post(running, kserve_headers("request", "over"), bytes(MAX_PAYLOAD_BYTES + 1)).status_code == 413
    assert post(running, {}, ROW).status_code == 400
    post(running, seldon_headers("request"), ROW)
    post(running, seldon_headers("response"), SCORE)
    post(running, seldon_headers("feedback"), {"truth": {"data": {"ndarray": [1]}}})
    post(running, kserve_headers("request", "bad"), {"instances": [["secret"]]})
    assert post(running, kserve_headers("response", "bad"), SCORE).status_code == 200
    report = running.report_with(accepted=1, labelled=1, rejected=1)
    status = running.http.get("/v1/models/m/events").json()
    assert report["problems"][0]["reason"] == status["dropped"][0]["reason"] == "names_mismatch"
    dropped = {item.labels["reason"]: item.value for item in running.series("fairwatch_dropped_total", source="events")}
    assert dropped == {"too_large": 1, "not_an_event": 1, "names_mismatch": 1}
    assert "secret" not in f"{report}{status}{running.log()}"


def test_a_reload_keeps_waiting_halves_and_sigterm_stores_what_was_answered(daemon):
    running = daemon({"models": {"m": MODEL}})
    post(running, kserve_headers("request"), ROW)
    assert running.reload()["event"] == "config reloaded"
    post(running, kserve_headers("response"), SCORE)
    for call in range(30):
        post(running, kserve_headers("request", f"c{call}"), ROW)
        post(running, kserve_headers("response", f"c{call}"), SCORE)
    assert running.stop() == 0
    assert running.start().report()["rows"]["accepted"] == 31


def test_while_nothing_can_be_stored_events_are_answered_and_shed(daemon):
    running = daemon({"models": {"m": MODEL}})
    size = MAX_PAYLOAD_BYTES // 2
    with store_held(running):
        post(running, kserve_headers("request"), ROW)
        post(running, kserve_headers("response"), SCORE)
        eventually(lambda: running.http.get("/v1/models/m/events").json()["read"])
        eventually(lambda: running.series("fairwatch_events_unstored_seconds")[0].value > 0.5)
        replies = [post(running, kserve_headers("request", f"c{call}"), bytes(size)) for call in range(12)]
        assert {reply.status_code for reply in replies} == {200}
        queued = sum(reply.json()["queued"] for reply in replies)
        assert queued == MAX_QUEUED_BYTES // size - 1
        assert running.series("fairwatch_dropped_total", reason="overloaded")[0].value == 12 - queued
        refusal = post(running, kserve_headers("request"), bytes(size), params={"retries": "true"})
        assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "1")
    running.report_with(accepted=1)


def store_held(running):
    """Takes the database's write lock, so that the worker waits."""
    connection = sqlite3.connect(running.folder / "state/fairwatch.db", isolation_level=None, timeout=30)
    connection.execute("BEGIN IMMEDIATE")
    return closing(connection)
