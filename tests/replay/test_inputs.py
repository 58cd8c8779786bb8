import polars as pl
import pytest

from fairwatch import InputError
from tests.support.decoding import scored
from tests.support.logs import START, gap_of, make_log, report_on


def test_shuffled_logs_with_label_files_give_the_whole_logs_gaps():
    log = make_log(2000)
    shuffled = log.sample(fraction=1, shuffle=True, seed=0)
    labels = shuffled.select(pl.col("id").cast(str), "label").reverse()
    split = report_on([shuffled[:700].drop("label"), shuffled[700:].drop("label")], late=[labels[:5], labels[5:]])
    whole = report_on(log)
    assert split["rows"] == whole["rows"]
    for metric in ("demographic_parity", "fpr"):
        assert gap_of(split, metric, "1h")["value"] == pytest.approx(gap_of(whole, metric, "1h")["value"])


def test_the_last_label_goes_to_an_ids_latest_prediction():
    log = pl.DataFrame({"id": [*range(80)] * 2, "time": [START + 9] * 80 + [START] * 80, "group": list("ab") * 80})
    log = log.with_columns(decision=(pl.col("time") > START) & (pl.col("group") == "a"))
    labels = pl.DataFrame({"id": [*range(80), *range(81)], "label": [0] * 80 + [1] * 81})
    report = report_on(log, late=labels)
    assert (report["rows"]["labelled"], report["labels"]["waiting"], gap_of(report, "tpr")["value"]) == (80, 1, 1)


def test_an_empty_label_file_is_pointed_out(tmp_path):
    (tmp_path / "labels.csv").write_text("id,label\n")
    (problem,) = report_on(scored(id=[1], group=["a"]), late=tmp_path / "labels.csv")["problems"]
    assert "labels.csv:1: there are no rows" in problem["first"]


@pytest.mark.parametrize(
    ("log", "late", "cause"),
    [
        (scored(groups=["a"]), None, "did you mean 'groups'"),
        (scored(group=["a"]), [{"id": 1, "label": 1}], "labels cannot be joined"),
        ([{"group": "a", "proba": 0.5}], None, "no 'score' and no 'decision'"),
        (pl.DataFrame(), None, "no rows"),
        ("absent.csv", None, "absent.csv: No such file"),
    ],
)
def test_unusable_input_names_its_cause(log, late, cause):
    with pytest.raises(InputError, match=cause):
        report_on(log, late=late)


def test_a_baseline_file_may_have_other_columns_than_the_log(tmp_path):
    make_log(1000).write_parquet(tmp_path / "reference.parquet")
    report = report_on(make_log(1000).drop("x0"), baseline={"file": tmp_path / "reference.parquet"})
    assert (report["baseline"]["state"], report["problems"]) == ("frozen", [])
