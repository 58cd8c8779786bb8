import json
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from fairwatch import InputError
from fairwatch.check.junit import junit_xml
from fairwatch.check.run import check
from fairwatch.testing import FairnessWarning, assert_fair
from tests.support.commands import invoke
from tests.support.daemon import write_config
from tests.support.logs import LATENT, OBSERVED, PROXY, REGION, SAMPLED, config_for, make_log, model_for

PARITY = ["demographic_parity"]


def verdict_on(log, attributes=OBSERVED, config=None, against=None, **options):
    model = model_for(attributes, **(config or {}))
    return check("m", model, [log], against=[] if against is None else [against], **options)


def exact(rows=4000, **rates):
    """Each group has `rows` rows, and exactly its rate of positive decisions."""
    decisions = np.concatenate([np.arange(rows) < round(rate * rows) for rate in rates.values()])
    return pl.DataFrame({"group": np.repeat(list(rates), rows), "decision": decisions.astype(int)})


def statuses(verdict, **wanted):
    return [item.status for item in verdict.findings if wanted.items() <= vars(item).items()]


@pytest.mark.parametrize(
    ("log", "status", "code"),
    [
        (exact(a=0.5, b=0.45), "green", 0),
        (exact(a=0.5, b=0.41), "yellow", 0),
        (exact(a=0.5, b=0.39), "yellow", 0),
        (exact(a=0.5, b=0.35), "red", 1),
        (exact(40, a=0.5, b=0.5), "inconclusive", 3),
        (exact(10, a=0.5, b=0.5), "inconclusive", 3),
        (exact(40, a=0.9, b=0.1), "red", 1),
        (exact(a=0.5), "inconclusive", 3),
    ],
)
def test_the_command_exits_by_the_interval(tmp_path, log, status, code):
    log.write_csv(tmp_path / "log.csv")
    arguments = ["-c", write_config(tmp_path, config_for()), tmp_path / "log.csv", "--junit", tmp_path / "out/j.xml"]
    result = invoke("check", *arguments)
    assert (result.exit_code, result.stdout.splitlines()[-1].split(":")[0]) == (code, status.upper())
    suite = ElementTree.parse(tmp_path / "out/j.xml").find("testsuite")
    assert len(suite.findall("*/failure")) == int(suite.get("failures")) == (status == "red")
    assert len(suite.findall("*/error")) == int(suite.get("errors")) == (status == "inconclusive")
    result = invoke("check", *arguments, "--format", "json", "--strict")
    assert (json.loads(result.stdout)["verdict"], result.exit_code) == (status, 1 if status == "yellow" else code)


@pytest.mark.parametrize("attributes", [OBSERVED, SAMPLED, PROXY])
def test_strong_evidence_passes_a_fair_model_and_stops_an_unfair_one(attributes):
    assert verdict_on(make_log(gap=0, sampled=0.2), attributes).status == "green"
    assert verdict_on(make_log(gap=0.2), attributes).status == "red"


@pytest.mark.parametrize("gap", [0, 0.3])
def test_latent_evidence_alone_is_inconclusive(gap):
    verdict = verdict_on(make_log(4000, gap), LATENT)
    assert verdict.status == "inconclusive" and not statuses(verdict, status="green")
    assert "latent segments alone" in verdict.explain()


def test_latent_segments_only_warn_beside_stronger_evidence():
    verdict = verdict_on(make_log(8000, 0.3), LATENT | REGION, metrics=PARITY)
    assert (statuses(verdict, attribute="region"), verdict.status) == (["green"], "yellow")


def test_what_the_interval_does_not_cover_is_never_green():
    fair = exact(a=0.5, b=0.5)
    assert "too few rows to judge c" in verdict_on(pl.concat([fair, exact(10, c=0)])).explain()
    assert "33% of the rows have no group" in verdict_on(pl.concat([fair, exact(**{"": 0})])).explain()
    broken = fair.with_columns(decision=pl.when(pl.int_range(8000) % 10 > 0).then("decision"))
    assert verdict_on(broken).status == "inconclusive"


def test_missing_labels_are_skipped_unless_they_were_asked_for():
    log = exact(a=0.5, b=0.5).with_row_index("id")
    assert statuses(verdict_on(log), metric="tpr") == ["skipped"]
    assert verdict_on(log, metrics=["equalized_odds", *PARITY]).status == "inconclusive"
    assert verdict_on(log, labels=[pl.DataFrame({"id": ["other"], "label": [1]})]).status == "inconclusive"
    assert verdict_on(log.with_columns(label="decision"), config={"positive_label": "good"}).status == "inconclusive"


def test_a_config_with_no_limit_cannot_pass():
    assert verdict_on(make_log(2000), config={"task": "regression"}).status == "inconclusive"


@pytest.mark.parametrize(
    ("live", "candidate", "status"),
    [
        (0.49, 0.49, "green"),
        (0.49, 0.42, "red"),  # worse, though within the limit
        (0.43, 0.57, "red"),  # the same size, the other way
        (0.30, 0.31, "yellow"),  # over the limit, as the live model is
        (0.30, 0.25, "red"),  # over the limit and worse, though by less than half
        (0.30, 0.70, "red"),
        (0.30, 0.48, "green"),
    ],
)
def test_a_candidate_is_judged_against_the_live_model(live, candidate, status):
    assert verdict_on(exact(40_000, a=0.5, b=candidate), against=exact(40_000, b=live, a=0.5)).status == status


def test_a_short_live_log_excuses_nothing():
    assert verdict_on(exact(a=0.5, b=0.3), against=exact(35, a=0.5, b=0.4)).exit_code
    assert verdict_on(exact(a=0.5, b=0.5), against=exact(10, a=0.5, b=0.5)).status == "inconclusive"


def test_growth_between_the_same_latent_segments_is_red():
    live = make_log(6000, 0.02)
    assert verdict_on(make_log(6000, 0.25, seed=1), LATENT, against=live).status == "red"
    assert verdict_on(make_log(6000, 0.02, seed=1), LATENT, against=live).status == "inconclusive"


def test_one_bad_fold_is_red_though_the_whole_is_green():
    folds = [exact(a=0.5, b=rate).with_columns(Fold=fold) for fold, rate in enumerate([0.5, 0.5, 0.33])]
    verdict = verdict_on(pl.concat(folds), folds="fold", metrics=PARITY)
    assert {item.fold: item.status for item in verdict.findings} == {
        None: "green",
        "0": "green",
        "1": "green",
        "2": "red",
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"folds": "fold"}, "no row has a value for 'fold'"),
        ({"folds": "x0"}, "more than 20 folds"),
        ({"metrics": ["parity"]}, "not one of this model's metrics"),
        ({"metrics": ["predictive_parity"]}, "has no limit"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        verdict_on(make_log(100), **options)


def test_any_group_name_stays_text_in_junit():
    xml = junit_xml(verdict_on(exact(**{"<a>&\x01é": 0.9, "b": 0.1})))
    assert "<a>&?é" in ElementTree.fromstring(xml).find(".//failure").get("message")


def test_assert_fair_fails_warns_and_passes():
    assert assert_fair(config_for(), exact(a=0.5, b=0.5).to_pandas()).status == "green"
    with pytest.warns(FairnessWarning, match="may be over the limit"):
        assert_fair(config_for(), exact(a=0.5, b=0.4))
    with pytest.raises(AssertionError, match="YELLOW"):
        assert_fair(config_for(), exact(a=0.5, b=0.4), strict=True)
    with pytest.raises(AssertionError, match=r"red: group demographic_parity: 0\.200"):
        assert_fair(config_for(), exact(a=0.5, b=0.3))
    with pytest.raises(AssertionError, match="INCONCLUSIVE"):
        assert_fair(config_for(), exact(20, a=0.5, b=0.5))
