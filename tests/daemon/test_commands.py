"""What an operator types against a running daemon."""

import json

from tests.support.commands import invoke
from tests.support.daemon import cli, eventually
from tests.support.logs import config_for, make_log


def test_another_process_reads_what_operators_did_since_the_last_checkpoint(daemon):
    running = daemon(config_for())
    running.post(make_log(3000, gap=0.3))
    config = ["-c", running.config_path]
    invoke("waive", *config, "--attribute", "group", "--until", "2099-01-01", "--reason", "known")
    invoke("rebaseline", *config, "--reason", "approved")
    stored = cli("report", *config, "--stored", "--format", "json")
    assert not stored.stderr
    assert [change["action"] for change in json.loads(stored.stdout)["models"]["m"]["changes"]] == [
        "waive",
        "rebaseline",
    ]


def test_snapshots_are_listed_and_shown(daemon):
    running = daemon(config_for())
    running.post(make_log(3000, gap=0.3))
    config = ["-c", running.config_path]
    listed = eventually(
        lambda: json.loads(invoke("snapshots", "list", *config, "--format", "json").stdout)["snapshots"]
    )
    assert listed[0]["id"] in invoke("snapshots", "list", *config).stdout
    assert json.loads(invoke("snapshots", "show", listed[0]["id"], *config, "--format", "json").stdout) == listed[0]


def test_a_backup_after_an_erasure_is_restored_without_those_rows(daemon, tmp_path):
    running, log = daemon(config_for()), make_log(1000)
    running.post(log)
    config = ["-c", running.config_path]
    log[:3].select("id").write_csv(tmp_path / "ids.txt", include_header=False)
    erased = invoke("erase", *config, "--ids-file", tmp_path / "ids.txt", "--reason", "asked")
    assert "Erased 3 stored rows" in erased.stdout
    invoke("backup", *config, tmp_path / "backup")
    running.stop()
    running.configure(config_for() | {"state_dir": "restored"})
    invoke("restore", *config, tmp_path / "backup")
    assert running.start().post(log).json().items() >= {"accepted": 3, "duplicate": 997}.items()


def test_a_model_that_left_the_config_is_erased_on_request(daemon):
    model = config_for()["models"]["m"]
    running = daemon({"models": {"m": model, "old": model}})
    running.post(make_log(100), model="old")
    running.reload({"models": {"m": model}})
    assert "Erased the state of old" in invoke("erase", "-c", running.config_path, "--removed-model", "old").stdout
    running.reload({"models": {"m": model, "old": model}})
    assert running.report("old")["rows"]["accepted"] == 0
