"""Loggers' events become rows, without the daemon."""

import gzip
import json
import uuid

import pytest

from fairwatch.sources.pairing import MAX_PENDING, MAX_PENDING_BYTES, PATIENCE
from tests.support.events import (
    NAMES,
    ROW,
    SCORE,
    TWO_ROWS,
    Sink,
    encoded,
    envelope,
    kserve_headers,
    seldon_headers,
)

TWO_SCORES = {"predictions": [0.75, 0.25]}
GENERATED = str(uuid.UUID(int=7))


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
