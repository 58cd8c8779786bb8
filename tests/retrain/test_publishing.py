import io
import json
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import polars as pl
import pytest
import skops.io

from fairwatch import ConfigError, InputError
from fairwatch.config.retrain import Retrain
from fairwatch.decode.tally import Tally
from fairwatch.retrain.artifact import load_model, save_model
from fairwatch.retrain.predict import predictions
from fairwatch.retrain.rows import logged_rows
from fairwatch.retrain.run import retrain
from fairwatch.retrain.shelf import Busy, HookFailed, Shelf
from tests.support.daemon import COMMAND, cli, write_config
from tests.support.loans import BLIND, loans, searched
from tests.support.logs import OBSERVED, config_for, model_for

LOG = loans(2000).drop("known", "p_a", "p_b")
EASY = {"methods": [], "max_gap": 0.9, "max_loss": 0.2}


def run(folder, **section):
    model = model_for(OBSERVED, retrain=EASY | section)
    return retrain("m", model, lambda: logged_rows(model, [LOG], [], Tally()), Shelf(folder), print)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("retrain")
    LOG.drop("label").write_ndjson(folder / "log.jsonl")
    LOG.select("id", "label").write_csv(folder / "labels.csv")
    config = write_config(folder, config_for(OBSERVED))
    done = cli(
        "retrain", "-c", config, folder / "log.jsonl", "--labels", folder / "labels.csv", "--out", folder / "out"
    )
    assert done.returncode == 0, done.stderr
    result = json.loads((folder / "out/result.json").read_text())
    assert result["reason"] in done.stdout
    return {each["name"]: each | {"path": folder / "out" / each["path"]} for each in result["candidates"]}


def test_each_kind_of_saved_candidate_has_its_published_accuracy(published):
    assert all((each["path"] / "model.skops").exists() for each in published.values())
    held_out = LOG[1600:].to_pandas()
    for each in {each["method"]: each for each in published.values()}.values():
        accuracy = (load_model(each["path"]).predict(held_out) == held_out["label"]).mean()
        assert accuracy == pytest.approx(each["accuracy"])


def test_predict_keeps_the_order_and_ids_stay_text(published, tmp_path):
    names = ["007", "=1+1", "-5", "@SUM(A1)", 'a,"b"', "+x", "007"]
    rows = LOG[:7].reverse().select(pl.Series("id", names), *BLIND, "region").rename({"income": "Income"})
    rows.write_csv(tmp_path / "new.csv")
    folder = published["trees-reweighed-30"]["path"]
    table = pl.read_csv(
        io.StringIO(cli("predict", folder, tmp_path / "new.csv").stdout), schema_overrides={"id": pl.String}
    )
    assert table.columns == ["id", "score", "decision"]
    assert table["id"].to_list() == ["007", "'=1+1", "-5", "'@SUM(A1)", 'a,"b"', "'+x", "007"]
    assert table["score"].to_numpy() == pytest.approx(load_model(folder).predict_proba(rows)[:, 1])
    assert table["decision"].to_list() == load_model(folder).predict(rows).tolist()


def test_predict_names_a_missing_feature_and_takes_odd_values(published):
    model, told = load_model(published["logistic"]["path"]), []
    with pytest.raises(InputError, match="'debt'"):
        predictions(model, LOG.drop("debt"), told.append)
    odd = LOG[:3].drop("id").with_columns(region=pl.lit("mars"), debt=pl.Series(["high", None, "1e300"]))
    table = predictions(model, odd, told.append)
    assert table["id"].to_list() == ["1", "2", "3"]
    assert table["score"].is_between(0, 1).all()
    assert told == ["'debt' is not a number in 1 rows; it counts as missing there"]


def test_foreign_types_and_damaged_files_are_not_loaded(published, tmp_path):
    model = load_model(published["trees"]["path"])
    model.rule.estimator._predictors[0][0].nodes["left"][0] = 10**6
    save_model(tmp_path / "damaged", model, {})
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "damaged")
    for content, cause in [(skops.io.dumps([os.getcwd, Counter()]), "not trusted.*getcwd"), (b"junk", "cannot load")]:
        (tmp_path / "damaged/model.skops").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            load_model(tmp_path / "damaged")
    with pytest.raises(InputError, match=r"no model\.skops"):
        load_model(tmp_path)


def test_group_aware_candidates_survive_saving(tmp_path):
    bands = {"band": {"column": "x0", "bins": [0]}}
    found = searched(LOG, bands, {"group_aware": True, "methods": ["equalized_odds", "group_models"]})
    for name in ("trees-equalized-odds-100", "trees-group-models"):
        save_model(tmp_path / name, found.models[name], {})
        assert np.array_equal(load_model(tmp_path / name).predict_proba(LOG), found.models[name].predict_proba(LOG))


def test_the_users_estimator_loads_only_when_its_types_are_trusted(tmp_path):
    own = {"factory": "sklearn.tree.DecisionTreeClassifier", "params": {"max_depth": 4}}
    run(tmp_path, estimator=own, methods=["resampled"])
    (folder,) = tmp_path.glob("versions/*/own-resampled")
    with pytest.raises(InputError, match=r"sklearn\.tree\._tree\.Tree"):
        load_model(folder)
    assert load_model(folder, ["sklearn.tree._tree.Tree"]).rule.estimator.get_depth() == 4
    with pytest.raises(ConfigError, match="cannot make"):
        run(tmp_path, estimator={"factory": "sklearn.tree.Nothing"})


def test_versions_are_kept_up_to_a_number_and_runs_do_not_overlap(tmp_path):
    (tmp_path / "versions/mine").mkdir(parents=True)
    versions = [run(tmp_path, keep=2)["version"] for _ in range(3)]
    assert sorted(path.name for path in (tmp_path / "versions").iterdir()) == [*versions[1:], "mine"]
    with Shelf(tmp_path).claimed(), pytest.raises(Busy):
        run(tmp_path)
    assert Shelf(tmp_path).latest()["version"] == versions[-1]


def test_what_is_published_in_the_state_folder_is_private(tmp_path):
    with Shelf.of(tmp_path / "state", "m", Retrain()).claimed():
        assert [(tmp_path / name).stat().st_mode & 0o777 for name in ("state", "state/retrain")] == [0o700, 0o700]


def test_the_hook_hears_of_a_chosen_candidate_only(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRWATCH_ADMIN_TOKEN", "secret")
    heard = tmp_path / "heard; $HOME"
    hook = [
        sys.executable,
        "-c",
        "import os, sys, json; json.dump(dict(os.environ), open(sys.argv[1], 'w'))",
        str(heard),
    ]
    assert run(tmp_path, hook=hook, max_gap=0)["chosen"] is None
    assert not heard.exists()
    result = run(tmp_path, hook=hook)
    environment = json.loads(heard.read_text())
    assert environment["FAIRWATCH_MODEL_DIR"] == str(tmp_path / "versions" / result["version"] / result["chosen"])
    assert "FAIRWATCH_ADMIN_TOKEN" not in environment
    with pytest.raises(HookFailed, match=r"was published.*exited with 1"):
        run(tmp_path, hook=["false"])


@pytest.mark.parametrize(("limit", "cause"), [({"memory_mb": 64}, "memory_mb"), ({"timeout": "1s"}, "timeout")])
def test_a_run_past_a_limit_is_stopped_and_says_why(tmp_path, limit, cause):
    os.mkfifo(tmp_path / "never.csv")
    config = write_config(tmp_path, config_for(OBSERVED, retrain={"timeout": "200s"} | limit))
    # The shell forks, so that the command does not inherit this process's peak memory.
    done = subprocess.run(
        ["sh", "-c", '"$@"; exit $?', "sh", *COMMAND, "retrain", "-c", config, tmp_path / "never.csv"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert f"`retrain.{cause}`" in done.stderr
