import numpy as np
import polars as pl
import pytest

from fairwatch.config.model import Model
from fairwatch.decode.batch import Batch
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.jsonl import read_objects
from fairwatch.decode.sagemaker import unwrap_sagemaker
from tests.support.decoding import json_lines
from tests.support.events import MODEL, capture, ground_truth
from tests.support.logs import make_log, report_on

GROUPED = {"attributes": {"group": {"column": "group"}}, "payload": {"names": ["x0", "group"]}}


def decoded(records, kind="predictions", **settings):
    return Decoder.for_model(Model(**MODEL | settings)).decode(read_objects(records, range(1, len(records) + 1)), kind)


def test_captures_give_the_plain_logs_gaps_in_a_report_from_a_tailed_file_and_over_http(tmp_path, daemon):
    log = make_log(600, gap=0.2)
    captures, truth = tmp_path / "capture.jsonl", tmp_path / "truth.jsonl"
    # A few callers give an inference id, which their labels then use.
    own = {row: f"own-{row}" for row in (101, 333)}
    captures.write_text(
        json_lines(
            capture(f"{x0},{group}\n".encode(), {"score": score}, f"e{row}", inference_id=own.get(row))
            for row, x0, group, score in log.select("id", "x0", "group", "score").rows()
        )
    )
    truth.write_text(json_lines(ground_truth(own.get(row, f"e{row}"), str(y)) for row, y in log["id", "label"].rows()))
    running = daemon({"models": {"m": GROUPED | {"sources": [{"file": "capture.jsonl"}]}}})
    assert running.post(truth.read_bytes(), "labels").json()["accepted"] == 600
    expected = [gap["value"] for gap in report_on(log)["gaps"] if gap["window"] == "all"]
    for report in (report_on(captures, late=truth, **GROUPED), running.report_with(accepted=600, labelled=600)):
        assert [gap["value"] for gap in report["gaps"] if gap["window"] == "all"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("response", "encoding"),
    [
        (b"0.25\n0.75\n", "CSV"),
        (b"0.25,0.75", "CSV"),
        (b"0.75,0.25\n0.25,0.75", "BASE64"),
        (b"[0.75, 0.25]\n[0.25, 0.75]\n", "CSV"),
        (b'{"score": 0.25}\n{"score": 0.75}', "JSON"),
        ({"predictions": [{"score": 0.25, "predicted_label": 0}, {"score": 0.75, "predicted_label": 1}]}, "BASE64"),
    ],
)
@pytest.mark.parametrize("request_body", [b'41,"007"\r\n23,M\r\n', b"sex,age\n007,41\nM,23"])
def test_each_side_is_decoded_on_its_own(request_body, response, encoding):
    rows = decoded([capture(request_body, response, encodings=("CSV", encoding))], time_format="%d/%m/%Y").frame
    assert rows.select("@id", "age", "sex", "@score").rows() == [("c:0", 41, "007", 0.25), ("c:1", 23, "M", 0.75)]
    assert rows["@time"].to_list() == [1772357400_000000] * 2


def test_ground_truth_for_a_batched_call_has_a_label_for_each_row():
    rows = decoded([ground_truth("c", "0\n1\n"), ground_truth("d", "1")], "labels").frame
    assert rows.select("@id", "@label").rows() == [("c:0", 0), ("c:1", 1), ("d", 1)]


def test_bad_lines_are_named_and_plain_rows_may_stand_between():
    no_output = capture(b"1,F", 0.5)
    del no_output["captureData"]["endpointOutput"]
    plain = {"id": "plain", "time": 1772357401, "score": 0.1, "sex": "M"}
    batch = decoded([capture(b"1,F,3", 0.5), capture(b"1,F", 0.5), plain, no_output])
    assert batch.frame.select("@id", "@time").rows() == [("c", 1772357400_000000), ("plain", 1772357401_000000)]
    assert {fault.reason: list(fault.lines) for fault in batch.faults} == {"names_mismatch": [1], "no_output": [4]}


def test_other_logs_are_not_touched():
    batch = Batch.numbered(pl.DataFrame({"score": np.zeros(3)}))
    assert unwrap_sagemaker(batch, Model(**MODEL)) is batch
