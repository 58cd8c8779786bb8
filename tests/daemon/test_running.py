import gzip
import io
import json
import subprocess

import polars as pl
import pytest

from tests.support.commands import invoke
from tests.support.daemon import eventually
from tests.support.logs import (
    LATENT,
    OBSERVED,
    SAMPLED,
    alerts_of,
    config_for,
    gap_of,
    gap_values,
    make_log,
    report_on,
    step,
)
from tests.support.programs import need


def pages(report):
    return [(alert["attribute"], alert["started"], alert["ended"]) for alert in alerts_of(report, severity="page")]


def test_the_daemon_agrees_with_report_through_a_stop_and_a_kill(daemon):
    log = make_log(40_000, step(40_000, 25_000, 0.02, 0.3), sampled=0.3)
    attributes, settings = OBSERVED | LATENT | {"s": SAMPLED["group"]}, {"baseline": {"first": "1h"}}
    running = daemon(config_for(attributes, **settings))
    for index, part in enumerate(log.iter_slices(7000)):
        assert running.post(part).json()["accepted"] == part.height
        if index == 1:
            assert running.stop() == 0
            running.start()
        if index == 4:
            running.kill()
            running.start()
    live, replayed = running.report(), report_on(log, attributes, **settings)
    assert live["rows"] == replayed["rows"]
    assert gap_values(live) == pytest.approx(gap_values(replayed), abs=1e-6)
    assert pages(live) == pages(replayed) != []


def test_labels_join_in_either_order_and_across_a_restart(daemon):
    log, running = make_log(4000), daemon(config_for())
    labels = log.select(pl.col("id").cast(str), "label")
    running.post(labels[:1500], "labels")
    assert running.report()["labels"]["waiting"] == 1500
    running.stop()
    running.start().post(log.drop("label"))
    running.stop()
    running.start().post(labels[1500:], "labels")
    report = running.report_with(labelled=4000)
    assert report["labels"]["waiting"] == 0
    assert gap_values(report) == pytest.approx(gap_values(report_on(log)), abs=1e-9)


def test_every_body_format_is_taken_and_a_resent_row_counts_once(daemon):
    log, running = make_log(500), daemon(config_for())
    arrow = log[400:].write_ipc_stream(None).getvalue()
    bodies = [
        log[:100].write_csv(),
        log[100:200].write_json(),
        gzip.compress(log[200:399].write_ndjson().encode()),
        arrow,
    ]
    for body in [*bodies, json.dumps(log.row(399, named=True), indent=2)]:
        assert running.post(body).json()["rejected"] == 0
    assert running.post(log).json() == {"accepted": 0, "rejected": 0, "duplicate": 500, "problems": []}
    assert gap_of(running.report())["value"] == pytest.approx(gap_of(report_on(log))["value"])


def test_a_bad_row_is_named_and_costs_no_good_row(daemon):
    running = daemon(config_for())
    lines = make_log(300).write_ndjson().splitlines()
    lines[7], lines[200] = '{"id": 7, "score": "secret"}', "{broken"
    reply = running.post("\n".join(lines)).json()
    assert (reply["accepted"], reply["rejected"]) == (298, 2)
    assert {(item["reason"], item["first_line"]) for item in reply["problems"]} == {
        ("bad_score", 8),
        ("malformed", 201),
    }
    assert eventually(lambda: running.series("fairwatch_problem_rows_total", reason="bad_score"))[0].value == 1
    assert "secret" not in json.dumps([reply, running.report(), running.log()])
    assert running.post('{"id": 1}').status_code == 400
    assert running.post("{}", model="absent").status_code == 404


def test_models_with_the_same_ids_do_not_mix(daemon):
    models = {name: {"attributes": OBSERVED, "threshold": cut} for name, cut in (("low", 0.2), ("high", 0.8))}
    log, running = make_log(2000), daemon({"models": models})
    for name, model in models.items():
        running.post(log, model=name)
        assert gap_values(running.report(name)) == pytest.approx(
            gap_values(report_on(log, threshold=model["threshold"]))
        )


def test_files_are_followed_through_growth_rotation_and_a_restart(daemon, tmp_path):
    log, path = make_log(3000).drop("id"), tmp_path / "app.jsonl"
    lines = log.write_ndjson().splitlines(keepends=True)
    path.write_text("".join(lines[:1000]) + lines[1000][:20])
    running = daemon(config_for(sources=[{"file": "*.jsonl"}, {"file": "parts/*.csv"}]))
    running.report_with(accepted=1000)
    running.stop()
    with path.open("a") as file:
        file.write(lines[1000][20:] + "".join(lines[1001:1500]))
    path.rename(tmp_path / "app.jsonl.1")
    path.write_text("".join(lines[1500:2000]))
    running.start().report_with(accepted=2000)
    path.write_text("".join(lines[2000:2500]))
    (tmp_path / "parts").mkdir()
    log[2500:].write_csv(tmp_path / "parts/one.csv")
    report = running.report_with(accepted=3000, rejected=0)
    assert gap_values(report) == pytest.approx(gap_values(report_on(log)))


def test_metrics_pass_promtool_and_an_unmeasurable_gap_has_no_series(daemon):
    log = make_log(8000, gap=0.3).drop("label").with_columns(version=pl.lit('v"1\n'))
    running = daemon(config_for(OBSERVED | LATENT, columns={"version": "version"}))
    running.post(log)
    labels = {"model": "m", "attribute": "group", "metric": "demographic_parity"}
    assert (
        eventually(lambda: running.series("fairwatch_alert", **labels, rule="limit", severity="warning"))[0].value == 1
    )
    overall, by_version = running.series("fairwatch_gap", **labels, window="all", evidence="observed")
    assert overall.value == by_version.value == pytest.approx(gap_of(report_on(log))["value"])
    assert not running.series("fairwatch_gap", metric="fpr")
    check = subprocess.run(
        [need("promtool"), "check", "metrics"], input=running.http.get("/metrics").content, capture_output=True
    )
    assert check.returncode == 0, check.stderr


def test_after_silence_a_window_has_no_series(daemon):
    running = daemon(config_for(windows=["3s"]))
    running.post(make_log(500).drop("time"))
    assert gap_of(running.report(), window="3s")["value"] is not None
    eventually(
        lambda: running.series("fairwatch_gap", window="all") and not running.series("fairwatch_gap", window="3s")
    )
    assert running.series("fairwatch_last_arrival_timestamp_seconds", kind="predictions")


def test_an_operator_can_waive_and_rebaseline_and_both_survive_a_kill(daemon):
    log, running = make_log(45_000, step(45_000, 15_000, 0.0, 0.09)), daemon(config_for(baseline={"first": "1h"}))
    running.post(log[:30_000])
    assert alerts_of(running.report(), severity="page", ended=None)
    waive = ["waive", "-c", running.config_path, "--attribute", "group", "--reason", "known", "--until"]
    assert invoke(*waive, "2030-01-01").exit_code == 0
    assert not alerts_of(running.report(), ended=None)
    assert invoke(*waive, "2020-01-01").exit_code == 0
    assert alerts_of(running.report(), severity="page", ended=None)
    assert invoke("rebaseline", "-c", running.config_path, "--reason", "new policy").exit_code == 0
    running.kill()
    running.start().post(log[30_000:])
    report = running.report()
    assert not alerts_of(report, severity="page", ended=None)
    assert gap_of(report)["baseline"] == pytest.approx(0.09, abs=0.03)
    assert [change["reason"] for change in report["changes"]] == ["known", "known", "new policy"]


def test_it_stops_cleanly_and_logs_json(daemon):
    running = daemon(config_for())
    assert running.http.get("/healthz").is_success
    assert running.stop() == 0
    assert [line["event"] for line in running.log()] == ["ready", "stopped"]


def test_parquet_bodies_are_taken(daemon):
    body = io.BytesIO()
    make_log(200).write_parquet(body)
    assert daemon(config_for()).post(body.getvalue()).json()["accepted"] == 200
