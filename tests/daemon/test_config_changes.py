import shutil

import polars as pl
import pytest

from fairwatch.alerts.book import Waiver
from fairwatch.common.errors import InputError
from fairwatch.common.times import NEVER
from fairwatch.engine.operations import Rebaseline, Waive
from tests.support.keeping import kept
from tests.support.logs import (
    LATENT,
    OBSERVED,
    REGION,
    alerts_of,
    config_for,
    gap_of,
    gap_values,
    make_log,
    report_on,
    step,
)

BASELINE = {"baseline": {"first": "20m"}}
HARMED = make_log(12_000, step(12_000, 6000, 0.0, 0.3))


def fill(folder, log, attributes=OBSERVED, **model):
    with kept(folder, config_for(attributes, **model)) as running:
        for part in log.iter_slices(3000):
            running.post(part)
        return running.report()


def after_change(folder, attributes=OBSERVED, **model):
    with kept(folder, config_for(attributes, **model)) as running:
        return running.report()


def pages(report):
    return [(alert["id"], alert["ended"]) for alert in alerts_of(report, severity="page")]


@pytest.mark.parametrize(
    "change",
    [{"threshold": 0.45}, {"attributes": OBSERVED | REGION}, {"windows": ["10m", "1d"]}, {"min_support": 50}],
    ids=lambda change: next(iter(change)),
)
def test_a_change_gives_the_numbers_of_a_replay_and_no_second_page(tmp_path, change):
    before = fill(tmp_path, HARMED, **BASELINE)
    after = after_change(tmp_path, **BASELINE | change)
    assert gap_values(after) == pytest.approx(gap_values(report_on(HARMED, **BASELINE | change)))
    assert pages(after) == pages(before) != []
    assert after["rows"] == before["rows"]


def test_a_new_attribute_leaves_the_others_their_expired_history_and_their_late_labels(tmp_path):
    log, settings = make_log(12_000), BASELINE | {"retention": {"rows": "20m"}}
    before = fill(tmp_path, log.drop("label"), OBSERVED | LATENT, **settings)
    with kept(tmp_path, config_for(OBSERVED | LATENT | REGION, **settings)) as running:
        stored, change = running.stored_rows(), running.report()["changes"][-1]
        assert gap_of(running.report(), attribute="group") == gap_of(before, attribute="group")
        running.post(log.select("id", "label"), "labels")
        after = running.report()
    assert 0 < stored < log.height
    assert change["rebuilt"] == ["region", "group*region", "segment*region"]
    assert "expired" in change["notes"][0]
    for attribute, rows in (("group", log), ("segment", log), ("region", log.tail(stored))):
        expected = report_on(rows, OBSERVED | LATENT | REGION, **settings)
        assert gap_values(after, attribute) == pytest.approx(gap_values(expected, attribute), abs=1e-6)


def test_a_redefined_attribute_joins_late_labels_under_its_new_groups(tmp_path):
    log, binned = make_log(4000), {"group": {"column": "x0", "bins": [0]}}
    fill(tmp_path, log.drop("label"), OBSERVED | REGION)
    with kept(tmp_path, config_for(binned | REGION)) as running:
        running.post(log.select("id", "label"), "labels")
        assert gap_values(running.report()) == pytest.approx(gap_values(report_on(log, binned | REGION)))


def test_labels_of_another_meaning_are_left_out_and_return_when_it_does(tmp_path):
    before = fill(tmp_path, make_log(3000))
    after = after_change(tmp_path, positive_label=0)
    assert gap_of(after, "fpr")["value"] is None
    assert gap_of(after)["value"] == gap_of(before)["value"]
    assert any("cannot give the new one" in notice for notice in after["notices"])
    assert gap_of(after_change(tmp_path, positive_label=0, threshold=0.4), "fpr")["value"] is None
    assert gap_values(after_change(tmp_path)) == pytest.approx(gap_values(before))


def test_two_score_columns_never_share_a_window(tmp_path):
    log, columns = make_log(4000).with_columns(other=1 - pl.col("score")), {"columns": {"score": "other"}}
    fill(tmp_path, log[:2000])
    after = fill(tmp_path, log[2000:], **columns)
    assert gap_values(after) == pytest.approx(gap_values(report_on(log[2000:], **columns)))


def test_waivers_and_a_chosen_baseline_outlast_a_rebuild(tmp_path):
    fill(tmp_path, HARMED, OBSERVED | REGION, **BASELINE)
    with kept(tmp_path, config_for(OBSERVED | REGION, **BASELINE)) as running:
        running.call(lambda: running.keeper.operate(Rebaseline(0, "new policy")))
        running.call(lambda: running.keeper.operate(Waive(0, Waiver("region", None, NEVER // 1000, "known"))))
    after = after_change(tmp_path, OBSERVED | REGION, threshold=0.45, **BASELINE)
    assert not alerts_of(after, severity="page", ended=None)
    assert gap_of(after)["baseline"] > 0.2
    assert [waiver["reason"] for waiver in after["waivers"]] == ["known"]


def test_a_warning_follows_its_limit_off_and_on_again(tmp_path):
    def warned(report):
        return bool(alerts_of(report, rule="limit", metric="demographic_parity", ended=None))

    assert warned(fill(tmp_path, make_log(3000, 0.3)))
    assert not warned(after_change(tmp_path, alerts={"limits": {"demographic_parity": None}}))
    assert warned(after_change(tmp_path))


def test_a_moved_folder_changes_nothing_but_a_changed_baseline_file_does(tmp_path):
    (tmp_path / "old").mkdir()
    make_log(2000).write_csv(tmp_path / "old/reference.csv")
    fill(tmp_path / "old/state", make_log(1000), baseline={"file": tmp_path / "old/reference.csv"})
    shutil.move(tmp_path / "old", tmp_path / "new")
    baseline = {"file": tmp_path / "new/reference.csv"}
    assert after_change(tmp_path / "new/state", baseline=baseline)["changes"] == []
    make_log(2000, 0.3).write_csv(baseline["file"])
    assert gap_of(after_change(tmp_path / "new/state", baseline=baseline))["baseline"] > 0.2


def test_a_config_that_fails_for_one_model_changes_no_other(tmp_path):
    fill(tmp_path, make_log(500))
    config = config_for(threshold=0.9)
    config["models"]["other"] = {"attributes": OBSERVED, "baseline": {"file": tmp_path / "absent.csv"}}
    with pytest.raises(InputError, match="absent"), kept(tmp_path, config):
        pass
    assert after_change(tmp_path)["changes"] == []
