import polars as pl
import pytest

import fairwatch
from fairwatch.draft.config import draft_config
from tests.support.daemon import cli
from tests.support.events import capture, ground_truth
from tests.support.logs import gap_of, make_log

LOG = make_log(400, per_minute=0.005).select("id", "time", "score", "label", "group")
TIME = pl.from_epoch(pl.col("time").cast(int))
APPROVED = pl.col("score") >= 0.5
RATES = LOG.group_by("group").agg(APPROVED.mean())["score"]


def words(truth, positive, negative):
    return pl.when(truth).then(pl.lit(positive)).otherwise(pl.lit(negative))


LOGS = {
    "plain": LOG.write_csv(),
    "other names": LOG.rename({"id": "requestId", "time": "ts", "score": "Probability", "label": "y_true"}).write_csv(),
    "nested": LOG.select("id", "time", out=pl.struct("score", "label"), person=pl.struct(sex="group")).write_ndjson(),
    "European": LOG.with_columns(TIME.dt.strftime("%d.%m.%Y %H:%M")).write_csv(separator=";", decimal_comma=True),
    "American": LOG.with_columns(TIME.dt.strftime("%m/%d/%y %I:%M:%S %p")).write_csv(),
    "words": LOG.with_columns(
        label=words(pl.col("label") == 1, ">50K", "<=50K"), score=None, decision=words(APPROVED, "approve", "deny")
    ).write_csv(),
    "a credit score": LOG.with_columns(decision=APPROVED, score=pl.col("score") * 800).write_csv(),
    "a decision that is a note": LOG.with_columns(decision=pl.format("note {}", "id")).write_csv(),
    "a time that is a shift": LOG.with_columns(created_at=TIME, time=pl.lit("day")).write_csv(),
    "names that YAML misreads": LOG.with_columns(
        pl.col("group").alias("group: #1 😀"), no=pl.col("id") % 2
    ).write_csv(),
}


def drafted(folder, text, labels=(), time_format=None):
    (folder / "log[1].csv").write_text(text)
    (folder / "c.yaml").write_text(draft_config(folder / "log[1].csv", "m", labels, time_format)[0])
    return fairwatch.report(folder / "c.yaml", folder / "log[1].csv", list(labels))["models"]["m"]


@pytest.mark.parametrize("form", LOGS)
def test_the_draft_runs_as_it_is_and_reads_the_log_right(tmp_path, form):
    report = drafted(tmp_path, LOGS[form])
    assert (report["rows"]["accepted"], report["rows"]["labelled"], report["problems"]) == (400, 400, [])
    assert gap_of(report)["value"] == pytest.approx(abs(RATES[0] - RATES[1]))
    assert report["as_of"] == "2026-02-25T10:00:00Z"


def test_labels_may_come_from_their_own_file(tmp_path):
    LOG.select("id", outcome="label").write_csv(tmp_path / "labels.csv")
    assert drafted(tmp_path, LOG.drop("label").write_csv(), [tmp_path / "labels.csv"])["rows"]["labelled"] == 400


def test_ambiguous_dates_need_their_format(tmp_path):
    text = LOG.with_columns(time=pl.lit("01/09/2018")).write_csv()
    with pytest.raises(fairwatch.InputError, match="--time-format '%d/%m/%Y' or '%m/%d/%Y'"):
        drafted(tmp_path, text)
    assert drafted(tmp_path, text, time_format="%d/%m/%Y")["as_of"] == "2018-09-01T00:00:00Z"


def test_the_command_prints_a_config_or_exits_2(tmp_path):
    LOG.write_csv(tmp_path / "loans.csv")
    LOG.drop("score").write_csv(tmp_path / "other.csv")
    assert "\n  loans:\n" in cli("init", tmp_path / "loans.csv").stdout
    refused = cli("init", tmp_path / "other.csv")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "other.csv: no column looks like a score" in refused.stderr


def test_a_sagemaker_capture_is_drafted_once_its_inputs_have_names(tmp_path):
    log, truth, config = tmp_path / "capture.jsonl", tmp_path / "truth.jsonl", tmp_path / "c.yaml"
    rows = LOG.rows(named=True)
    calls = [capture(f"0.5,{row['group']}".encode(), {"score": row["score"]}, str(row["id"])) for row in rows]
    pl.DataFrame(calls).write_ndjson(log)
    pl.DataFrame([ground_truth(str(row["id"]), str(int(row["label"]))) for row in rows]).write_ndjson(truth)
    with pytest.raises(fairwatch.InputError, match="--names"):
        draft_config(log, None, [truth])
    with pytest.raises(fairwatch.InputError, match="one value for each of its 3 names"):
        draft_config(log, None, [truth], names=["a", "b", "c"])
    config.write_text(cli("init", log, "--labels", truth, "--names", "score, group").stdout)
    report = fairwatch.report(config, log, truth)["models"]["capture"]
    assert (report["rows"]["accepted"], report["rows"]["labelled"], report["problems"]) == (400, 400, [])
    assert gap_of(report)["value"] == pytest.approx(abs(RATES[0] - RATES[1]))
