import json

import numpy as np
import polars as pl
import pytest

from fairwatch import InputError
from fairwatch.audit import sample
from fairwatch.audit.run import audit
from tests.support.commands import invoke
from tests.support.daemon import write_config
from tests.support.logs import LATENT, OBSERVED, PROXY, SAMPLED, config_for, make_log, model_for

IN_A = pl.col("group") == "a"


def audit_of(log, attributes=OBSERVED, reviewed=None, **model):
    return audit("m", model_for(attributes, **model), [log], reviewed=reviewed)["attributes"][next(iter(attributes))]


def kinds(found):
    return {(finding["kind"], finding["feature"]) for finding in found["findings"]}


def chance(share, rows, seed):
    return pl.lit(pl.Series(np.random.default_rng(seed).random(rows) < share))


def test_figures_equal_a_group_by_without_the_duplicates():
    log = make_log(4000, gap=0.3).with_columns(
        x0=pl.when(IN_A | chance(0.7, 4000, 1)).then("x0"), label=pl.when(~IN_A | chance(0.6, 4000, 2)).then("label")
    )
    found = audit_of(pl.concat([log, log.head(500)]), features=["x0", "region"])
    for (name,), rows in log.group_by("group"):
        group, x0 = found["groups"][name], found["groups"][name]["features"]["x0"]
        assert group["rows"] == rows.height
        figures = group["positive_rate"], group["label_rate"], group["label_coverage"], x0["mean"], x0["missing"]
        expected = rows["score"] >= 0.5, rows["label"], rows["label"].is_not_null(), rows["x0"], rows["x0"].is_null()
        assert [figure["value"] for figure in figures] == pytest.approx([column.mean() for column in expected])
        assert group["features"]["region"]["most_common"]["value"] in rows["region"].mode()
    assert kinds(found) == {
        ("label_rate", None),
        ("label_coverage", None),
        ("missing", "x0"),
        ("proxy", "x0"),
        ("reconstruction", None),
    }


def test_clean_data_has_no_findings_and_ids_do_not_look_like_proxies():
    log = make_log(4000, gap=0, separation=0).with_columns(customer=pl.format("c{}", "id"))
    found = audit_of(log, features=["x0", "x1", "region", "customer"])
    assert not found["findings"] and found["reconstruction"]["lower"] < 0.5 < found["reconstruction"]["upper"]
    assert found["groups"]["a"]["features"]["customer"]["most_common"] is None


def test_a_link_is_the_known_auc():
    # Two unit normals one apart have an AUC of Phi(1 / sqrt 2), and three such columns Phi(sqrt 1.5).
    found = audit_of(make_log(10_000, separation=1), features=["x0", "x1", "x2"])
    assert [link["auc"] for link in found["links"]] == pytest.approx([0.760] * 3, abs=0.025)
    assert found["reconstruction"]["auc"] == pytest.approx(0.890, abs=0.025)


def test_features_that_give_the_group_away_only_together_are_found():
    log = make_log(4000, gap=0, separation=0).with_columns(group=pl.col("x0") * pl.col("x1") > 0)
    found = audit_of(log, features=["x0", "x1"])
    assert kinds(found) == {("reconstruction", None)} and found["reconstruction"]["auc"] > 0.95


def test_a_proxy_for_a_small_group_is_found_and_a_tiny_group_is_withheld():
    rare, tiny = pl.col("id") % 40 == 0, pl.col("id").is_in([1, 2, 3])
    group = pl.when(rare).then(pl.lit("rare")).when(tiny).then(pl.lit("tiny")).otherwise("group")
    found = audit_of(make_log(8000, separation=0).with_columns(group=group, flag=rare), features=["flag", "x0"])
    assert (found["links"][0]["feature"], found["links"][0]["group"], found["links"][0]["auc"]) == ("flag", "rare", 1)
    assert ("small_group", None) in kinds(found)
    tiny = found["groups"]["tiny"]
    assert tiny["label_rate"] is tiny["positive_rate"] is tiny["features"]["x0"]["mean"] is None


def test_label_noise_is_measured_per_group_and_direction():
    truth = make_log(6000, gap=0)
    log = truth.with_columns(label=pl.when(~IN_A & chance(0.3, 6000, 1)).then(0).otherwise("label"))
    found = audit_of(log, reviewed=truth.select("id", "label").head(2000), features=[])
    a, b = found["groups"]["a"], found["groups"]["b"]
    assert a["label_noise"]["value"] == b["wrongly_positive"]["value"] == 0
    assert b["wrongly_negative"]["lower"] < 0.3 < b["wrongly_negative"]["upper"]
    assert ("label_noise", None) in kinds(found)
    with pytest.raises(InputError, match="none of its ids"):
        audit_of(log, reviewed=pl.DataFrame({"id": ["other"], "label": [1]}))


def test_labels_for_approved_cases_only_are_pointed_out():
    log = make_log(2000).with_columns(label=pl.when(pl.col("score") >= 0.5).then("label"))
    assert ("selective_labels", None) in kinds(audit_of(log, features=[]))


@pytest.mark.parametrize("attributes", [SAMPLED, PROXY, LATENT])
def test_weaker_evidence_finds_the_means_and_says_what_it_is(attributes):
    log = make_log(6000, sampled=0.2).with_columns(income=IN_A * 10 + pl.col("id") % 7)
    found = audit_of(log, attributes, features=["income", "x0"])
    means = sorted(group["features"]["income"]["mean"]["value"] for group in found["groups"].values())
    assert means == pytest.approx([3, 13], abs=0.3) and found["note"]
    assert (("proxy", "x0") in kinds(found)) == (attributes is not LATENT)


def test_a_long_log_is_sampled_from_end_to_end(monkeypatch):
    monkeypatch.setattr(sample, "MAX_ROWS", 2000)
    found = audit_of(make_log(120_000).with_columns(place="id"), features=["place"])
    mean = found["groups"]["a"]["features"]["place"]["mean"]
    assert found["rows_examined"] == 2000 and mean["value"] == pytest.approx(60_000, rel=0.06)


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("rows", [5, 1000])
def test_the_command_prints_a_table_or_json(tmp_path, rows, task):
    make_log(rows).drop("time", *["label"] * (rows == 5)).write_csv(tmp_path / "log.csv")
    attributes = OBSERVED | LATENT | {"sampled": SAMPLED["group"], "proxy": PROXY["group"]}
    config = write_config(tmp_path, config_for(attributes, task=task))
    arguments = ["audit", "-c", config, tmp_path / "log.csv"]
    table = invoke(*arguments).stdout
    assert "group (observed)" in table and ("Nothing to audit" in table) == (rows == 5)
    found = json.loads(invoke(*arguments, "--format", "json").stdout)
    assert sum(group["rows"] for group in found["models"]["m"]["attributes"]["group"]["groups"].values()) == rows
