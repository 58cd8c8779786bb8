import json
from contextlib import closing

import numpy as np
import pytest

from tests.support.commands import invoke
from tests.support.daemon import RunningDaemon, eventually, write_config
from tests.support.faults import FAULT_ROW, ROWS, SETTINGS, faulty_log, top_cause
from tests.support.logs import OBSERVED, gap_of, report_on

MODEL = SETTINGS | {"columns": {"version": "version"}}
MODELS = {"m": {"attributes": OBSERVED} | MODEL, "calm": {"attributes": OBSERVED, "snapshots": {"every": "1s"}}}
LOG = faulty_log("null").with_columns(version=np.where(np.arange(ROWS) < 4000, "v1", "v2"))


def snapshots(daemon, model="m"):
    return daemon.http.get(f"/v1/models/{model}/snapshots").json()["snapshots"]


def page_in(report):
    return next(alert for alert in report["alerts"] if alert["severity"] == "page")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with closing(RunningDaemon(tmp_path_factory.mktemp("snapshots"), {"models": MODELS})) as daemon:
        daemon.start().post(LOG[:FAULT_ROW])
        daemon.post(LOG[FAULT_ROW:])
        count = len(daemon.report_with(accepted=ROWS)["alerts"])
        eventually(lambda: len(snapshots(daemon)) >= count, 120)
        yield daemon


def test_a_page_gets_the_snapshot_that_a_replay_gives(running):
    page = page_in(running.report())
    snapshot = running.http.get(f"/v1/models/m/snapshots/alert-{page['id']}").json()
    assert top_cause(snapshot) == ("features", "income") and page["causes"] == snapshot["causes"]
    replayed = page_in(report_on(LOG, **MODEL))["causes"]
    assert [own["effect"] for own in page["causes"]] == pytest.approx([own["effect"] for own in replayed], abs=1e-4)
    assert "100% missing" in running.http.get(f"/models/m/snapshots/{snapshot['id']}").text


def test_a_snapshot_is_taken_on_demand(running):
    result = invoke("snapshots", "take", "-c", running.config_path, "--model", "m", "--metric", "tpr")
    assert "true-positive rate" in result.stdout and "features: income" in result.stdout
    assert snapshots(running)[0]["trigger"] == "demand"


def test_bad_questions_are_refused(running):
    assert "is not one of group" in running.http.post("/v1/models/m/snapshots", json={"attribute": "x"}).json()["error"]
    assert running.http.get("/v1/models/m/snapshots/alert-999").status_code == 404


def test_the_schedule_takes_one_once_rows_have_come(running):
    assert "no gap to explain" in running.http.post("/v1/models/calm/snapshots").json()["error"]
    running.post(LOG[:2000], model="calm")
    assert eventually(lambda: snapshots(running, "calm"))[0]["trigger"] == "schedule"


def test_alerts_are_listed_and_shown(running):
    number = page_in(running.report())["id"]
    assert "features: income" in invoke("alerts", "list", "-c", running.config_path, "--open").stdout
    assert "fix the data" in invoke("alerts", "show", number, "-c", running.config_path, "--model", "m").stdout


def test_the_review_covers_every_model_while_the_daemon_runs(running):
    models = json.loads(invoke("report", "-c", running.config_path, "--stored", "--format", "json").stdout)["models"]
    assert set(models) == {"m", "calm"}
    assert gap_of(models["m"])["value"] == pytest.approx(gap_of(running.report())["value"])
    assert [(own["severity"], top_cause(own)) for own in models["m"]["incidents"]] == [("page", ("features", "income"))]
    assert [own["version"] for own in models["m"]["versions"]["seen"]] == ["v1", "v2"]


def test_a_period_holds_only_its_own_rows_and_incidents(running):
    period = ["--from", "2026-01-01T00:30:00Z", "--to", "2026-01-01T00:50:00Z"]
    result = invoke("report", "-c", running.config_path, "--stored", "--model", "m", "--format", "json", *period)
    report = json.loads(result.stdout)["models"]["m"]
    rates = [(LOG[6000:10_000].filter(group=group)["score"] >= 0.5).mean() for group in "ab"]
    assert report["period"]["rows"] == 4000 and gap_of(report)["value"] == pytest.approx(abs(rates[0] - rates[1]))
    assert report["incidents"] == [] and [own["version"] for own in report["versions"]["seen"]] == ["v2"]


def test_snapshots_outlast_a_crash_until_they_expire(running):
    running.post(LOG[:2000], model="calm")
    eventually(lambda: snapshots(running, "calm"))
    before = snapshots(running)
    running.kill()
    running.configure({"models": MODELS | {"calm": {"attributes": OBSERVED, "snapshots": {"keep": "0.001s"}}}})
    running.start()
    assert snapshots(running) == before and top_cause(page_in(running.report())) == ("features", "income")
    assert snapshots(running, "calm") == []


def test_a_report_as_html_holds_the_cause(tmp_path):
    LOG.write_parquet(tmp_path / "log.parquet")
    config = write_config(tmp_path, {"models": {"m": {"attributes": OBSERVED} | MODEL}})
    page = invoke("report", "-c", config, tmp_path / "log.parquet", "--format", "html").stdout
    assert page.lower().startswith("<!doctype html") and "income went from 0% to 100% missing" in page
