import gzip
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.fuzz_events import TARGETS, findings
from fairwatch.wire.limits import MAX_PAYLOAD_BYTES, MAX_ROWS
from tests.support.events import ROW, SCORE, TWO_ROWS, Sink, binary, encoded, requests_for, responses_for, tensor


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.floats(-1e9, 1e9), st.integers(0, 2), st.floats(0, 1)), min_size=1, max_size=5))
def test_every_shape_of_request_and_response_gives_the_same_rows(rows):
    ages, sexes, scores = map(list, zip(*rows, strict=True))
    sink, calls = Sink(), 0
    for request in requests_for({"age": ages, "sex": sexes}).values():
        for response in responses_for(scores).values():
            sink.call(request, response, f"c{(calls := calls + 1)}")
    assert sink.rows().select("age", "sex", "@score").rows() == [(a, str(s), p) for a, s, p in rows] * calls
    assert not sink.faults


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_payloads_are_counted_and_spoil_no_others(target):
    assert findings(target, range(25)) == []


@pytest.mark.parametrize("shape", [[4], [1, 4], [4, 1]])
def test_four_values_are_one_row_or_four_as_the_names_say(shape):
    request = {"inputs": [tensor("x", [1, 0, 0, 1], shape)]}
    one = Sink(payload={"names": ["a", "b", "c", "sex"]}).call(request, SCORE).rows()
    assert one.select("a", "b", "c", "sex").rows() == [(1, 0, 0, "1")]
    four = Sink(payload={"names": ["sex"]}).call(request, {"outputs": [tensor("y", [0.1, 0.2, 0.3, 0.4], shape)]})
    assert four.rows().select("sex", "@score").rows() == [("1", 0.1), ("0", 0.2), ("0", 0.3), ("1", 0.4)]


def test_named_columns_and_the_usual_outputs_need_no_config():
    request = {"inputs": [tensor("Sex", ["F", "M"], datatype="BYTES"), tensor("score", [710, None])]}
    outputs = [tensor("predict", [0, 1], [2, 1], "INT64"), tensor("predict_proba", [0.8, 0.2, 0.3, 0.7], [2, 2])]
    sink = Sink(payload={}, columns={"version": "version"}).call(request, {"outputs": outputs, "model_version": "v7"})
    assert sink.rows().select("sex", "request.score", "@score", "@decision", "@version").rows() == [
        ("F", 710, 0.2, 0, "v7"),
        ("M", None, 0.7, 1, "v7"),
    ]


def test_classes_are_decisions_and_never_scores():
    rows = Sink().call(TWO_ROWS, {"predictions": [1, 0]}).rows()
    assert rows["@decision"].to_list() == [1, 0]
    assert "@score" not in rows


def test_binary_text_shares_a_message_with_json_and_may_end_in_white_space():
    block = b"".join(struct.pack("<I", len(word)) + word for word in ("é".encode(), b"M "))
    sex = {"name": "sex", "shape": [2], "datatype": "BYTES", "parameters": {"binary_data_size": len(block)}}
    sink = Sink().call(encoded({"inputs": [tensor("age", [1, 2]), sex]}) + block, {"predictions": [0, 1]})
    sink.call(binary("inputs", "x", [1, 2], [32, 10], "UINT8", "B"), SCORE, "other")
    assert sink.rows().select("age", "sex").rows() == [(1, "é"), (2, "M"), (32, "10")]


def test_paths_find_features_outputs_and_ids():
    paths = {"features": "loan.people", "score": "out.*.p.0", "decision": "out.ok", "id": "ref"}
    request = {"loan": {"people": [{"sex": "F", "home": {"zip": 7}, "ref": 5}, {"sex": "M", "ref": 6}]}}
    response = {"out": [{"p": [0.1, 3], "ok": False}, {"p": [0.6, 4], "ok": True}]}
    rows = Sink(payload=paths).call(request, response).rows()
    assert rows.select("@id", "sex", "home.zip", "@score", "@decision").rows() == [
        ("5", "F", 7, 0.1, 0),
        ("6", "M", None, 0.6, 1),
    ]
    assert "ref" not in rows


@pytest.mark.parametrize(
    ("settings", "response", "score"),
    [
        ({"positive_label": 0}, {"predictions": [[0.3, 0.7]]}, 0.3),
        ({"positive_label": "bad"}, {"data": {"names": ["bad", "good"], "ndarray": [[0.3, 0.7]]}}, 0.3),
        ({"positive_label": "b", "payload": {"classes": ["a", "c", "b"]}}, {"predictions": [[0.3, 0.6, 0.1]]}, 0.1),
        ({"task": "regression"}, {"outputs": [tensor("predict", [250], datatype="INT64")]}, 250),
    ],
)
def test_the_score_is_that_of_the_positive_label(settings, response, score):
    assert Sink(**settings).call(ROW, response).rows()["@score"].to_list() == [score]


@pytest.mark.parametrize(
    ("request_body", "response", "reason"),
    [
        (b"secret", SCORE, "not_json"),
        (b"[" * 100_000, SCORE, "not_json"),
        (gzip.compress(encoded(ROW))[:-9], SCORE, "bad_encoding"),
        (gzip.compress(b" " * MAX_PAYLOAD_BYTES + b"1", 1), SCORE, "too_large"),
        ({"instances": [[1, 1]] * (MAX_ROWS + 1)}, SCORE, "too_large"),
        ({"instances": [{f"secret{index}": 1} for index in range(3000)]}, SCORE, "too_large"),
        ({"instances": {"sex": [1] * 1000, "age": [1] * 1000, "secret": "x" * 20_000}}, SCORE, "too_large"),
        (ROW, {"predictions": [[0.0] * 3000]}, "too_large"),
        ({"instances": [["secret", 2, 3]]}, SCORE, "names_mismatch"),
        ({"instances": [[1, 2], [3]]}, SCORE, "bad_shape"),
        ({"inputs": [tensor("secret", [1, 2], [10**12, 2])]}, SCORE, "bad_shape"),
        (binary("inputs", "x", [1, 2], [1, 2]) + b"\0", SCORE, "bad_shape"),
        (TWO_ROWS, SCORE, "rows_mismatch"),
        (ROW, {"predictions": [0, 1]}, "rows_mismatch"),
        (ROW, {"predictions": [[-1.2, 0.9]]}, "not_probabilities"),
        (ROW, {"predictions": [[0.2, 0.3, 0.5]]}, "unknown_classes"),
        (ROW, {"secret": 0.5}, "no_output"),
        (ROW, [{"label": "secret", "score": 0.99}], "no_output"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_call_is_counted_by_reason_without_its_values(request_body, response, reason):
    sink = Sink().call(request_body, response).call(ROW, SCORE, "good")
    assert sink.rows()["@id"].to_list() == ["good"]
    [fault] = sink.faults
    assert (fault.reason, sink.dropped) == (reason, {reason: 1})
    assert "secret" not in fault.message


def test_unnamed_values_keep_their_row_and_ask_for_names():
    sink = Sink(payload={}).call(TWO_ROWS, {"predictions": [0.2, 0.8]})
    assert sink.rows()["@score"].to_list() == [0.2, 0.8]
    assert [(fault.rejects, "payload.names" in fault.message) for fault in sink.faults] == [(False, True)]


@pytest.mark.parametrize("payload", [{}, {"score": "score", "decision": "decision"}])
def test_seldon_names_may_be_outputs_even_where_they_add_up_like_probabilities(payload):
    response = {"data": {"names": ["score", "decision"], "ndarray": [[0.004, 1]]}}
    rows = Sink(payload=payload).call({"instances": [{"sex": "F"}]}, response).rows()
    assert rows.select("@score", "@decision").rows() == [(0.004, 1)]


def test_a_lone_float_in_each_prediction_is_the_score_whatever_its_name():
    rows = Sink().call(TWO_ROWS, {"predictions": [{"risk": 0.8}, {"risk": 0.2}]}).rows()
    assert rows["@score"].to_list() == [0.8, 0.2]


def test_json_encoded_elements_are_decoded():
    hint = {"datatype": "BYTES", "parameters": {"content_type": "pd_json"}}
    request = {"inputs": [tensor("sex", ['"F"', "null"], **hint), tensor("age", ["41", "23.5"], **hint)]}
    rows = Sink(payload={}).call(request, {"predictions": [0.8, 0.2]}).rows()
    assert rows.select("sex", "age").rows() == [("F", 41), (None, 23.5)]
