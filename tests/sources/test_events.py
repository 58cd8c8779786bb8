import gzip
import json
import sqlite3
import uuid
from contextlib import closing

import numpy as np
import pytest

from fairwatch.daemon.jobs.events import MAX_QUEUED_BYTES
from fairwatch.sources.pairing import MAX_PENDING, MAX_PENDING_BYTES, PATIENCE
from fairwatch.wire.limits import MAX_PAYLOAD_BYTES
from tests.support.daemon import eventually
from tests.support.events import (
    MODEL,
    NAMES,
    ROW,
    SCORE,
    TWO_ROWS,
    Sink,
    encoded,
    envelope,
    kserve_headers,
    requests_for,
    seldon_headers,
)
from tests.support.logs import gap_of

TWO_SCORES = {"predictions": [0.75, 0.25]}
GENERATED = str(uuid.UUID(int=7))


def post(running, headers, body, model="m", **options):
    return running.http.post(f"/v1/models/{model}/events", headers=headers, content=encoded(body), **options)


def test_the_three_modes_pair_with_each_other_in_either_order():
    sink = Sink().send(kserve_headers("response", "a%20b", "2026-03-01T09:31:00Z"), SCORE)
    sink.send({"content-type": "Application/CloudEvents+json"}, envelope(kserve_headers("request", "a b"), ROW))
    batch = [envelope(kserve_headers("request"), encoded(ROW)), 7, envelope(kserve_headers("response"), SCORE)]
    sink.send({"content-type": "application/cloudevents-batch+json"}, gzip.compress(encoded(batch)))
    assert sink.rows().select("@id", "@time").rows() == [("a b", 1772357400123456), ("c", 1772357400123456)]
    assert (sink.reader.counts["response_first"], sink.dropped) == (1, {"not_an_event": 1})


def test_halves_without_a_partner_are_bounded_and_counted():
    sink = Sink()
    for call in range(MAX_PENDING + 50):
        sink.send(kserve_headers("request", f"c{call}"), ROW)
    assert (len(sink.reader.pairing), sink.dropped) == (MAX_PENDING, {"no_response": 50})
    for call in range(10):
        sink.send(kserve_headers("response", f"large{call}"), bytes(MAX_PENDING_BYTES // 8), arrival=5)
    assert len(sink.reader.pairing) == 7
    sink.reader.pairing.expire(6 + PATIENCE)
    assert sink.dropped == {"no_response": MAX_PENDING + 50, "no_request": 10}


def test_a_duplicate_counts_once_but_a_reused_id_is_a_new_call():
    sink = Sink().send(kserve_headers("request"), ROW).call(ROW, SCORE).call(ROW, SCORE)
    sink.call(ROW, SCORE, time="2026-03-01T09:31:00Z")
    assert (sink.rows().height, sink.dropped, len(sink.reader.pairing)) == (2, {"duplicate": 3}, 0)


def test_overlapping_calls_with_one_id_are_never_crossed():
    sink = Sink().send(kserve_headers("request"), ROW).send(kserve_headers("request"), {"instances": [[9, 0]]})
    sink.send(kserve_headers("response"), SCORE).send(kserve_headers("response"), {"predictions": [0.1]})
    assert (sink.rows().height, sink.dropped) == (0, {"id_reused": 4})


def test_a_call_counts_once_however_many_components_log_it():
    sink = Sink().call(ROW, SCORE).call(ROW, {"predictions": [0.1]}, component="transformer").call(b"", {}, "health")
    assert (sink.rows()["@score"].to_list(), sink.dropped) == ([0.75], {"other_component": 2})
    for components, score, dropped in (([], 0.1, {"several_components": 1}), (["second"], 0.2, {})):
        sink = Sink(payload={"names": NAMES, "components": components})
        for node, output in (("first", 0.1), ("second", 0.2)):
            sink.send(seldon_headers("request", node=node), ROW).send(seldon_headers("response", node=node), [output])
        assert (sink.rows()["@score"].to_list(), sink.dropped) == ([score], dropped)


@pytest.mark.parametrize(
    ("payload", "in_request", "header", "ids", "warnings"),
    [
        ({}, {"id": "r"}, None, ["r:0", "r:1"], []),
        ({"id": "meta.refs"}, {"id": "r", "meta": {"refs": [7, 8]}}, None, ["7", "8"], []),
        ({"id_header": "x-ref"}, {"id": "r"}, "h", ["h:0", "h:1"], []),
        ({"id_header": "x-ref"}, {}, "a, b", ["a", "b"], []),
        ({"id_header": "x-ref"}, {"id": "r"}, None, ["r:0", "r:1"], ["no_id"]),
        ({}, {}, None, [f"{GENERATED}:0", f"{GENERATED}:1"], ["generated_id"]),
    ],
)
def test_each_row_gets_an_id_that_its_caller_knows_or_a_warning(payload, in_request, header, ids, warnings):
    sink = Sink(payload={"names": NAMES} | payload)
    sink.call(TWO_ROWS | in_request, TWO_SCORES, GENERATED, metadata=header and json.dumps({"X-Ref": [header]}))
    assert sink.rows()["@id"].to_list() == ids
    assert [fault.reason for fault in sink.faults] == warnings


def test_seldon_feedback_becomes_labels():
    sink = Sink().send(seldon_headers("feedback", "a"), {"truth": {"data": {"ndarray": [1, 0]}}})
    one_hot = {"truth": {"data": {"ndarray": [[0, 1]]}}, "response": {"meta": {"puid": "b"}}}
    sink.send(seldon_headers("feedback", "new"), one_hot).send(seldon_headers("feedback"), {"reward": 1})
    assert sink.rows("labels").select("@id", "@label").rows() == [("a:0", 1), ("a:1", 0), ("b", 1)]
    assert sink.dropped == {"no_truth": 1}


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
