import threading
from types import SimpleNamespace

import polars as pl
import pytest

from benchmarks.kills import study
from fairwatch.daemon import worker
from fairwatch.engine.monitor import Monitor
from tests.support.keeping import kept
from tests.support.logs import config_for, gap_values, make_log, report_on


@pytest.fixture
def poison(monkeypatch):
    """The engine takes any batch that holds id 13, and then fails."""
    add = Monitor.add_predictions

    def failing(monitor, rows):
        add(monitor, rows)
        if "13" in rows.frame["@id"]:
            raise ZeroDivisionError

    monkeypatch.setattr(Monitor, "add_predictions", failing)


def together(running, bodies):
    """Submits them while the worker is busy, so that they are gathered."""
    entered, release = threading.Event(), threading.Event()
    running.daemon.worker.call(lambda: (entered.set(), release.wait()))
    entered.wait()
    try:
        return [running.submit(body) for body in bodies]
    finally:
        release.set()


def test_an_engine_failure_costs_only_the_request_at_fault_and_does_not_recur(tmp_path, poison):
    log = make_log(900)
    with kept(tmp_path, config_for(), crash=True) as running:
        running.post(log[600:])
        for future in together(running, [log[100:300], log[:100], log[300:600]]):
            future.result()
        assert [(item["reason"], item["rows"]) for item in running.report()["problems"]] == [("internal_error", 100)]
    with kept(tmp_path, config_for()) as running:
        assert running.report()["rows"].items() >= {"accepted": 800, "rejected": 100}.items()
        assert gap_values(running.report()) == pytest.approx(gap_values(report_on(log[100:])))


def test_what_the_decoder_learned_survives_a_crash(tmp_path):
    config, log = config_for(positive_label="yes_sir"), make_log(200)
    with kept(tmp_path, config, crash=True) as running:
        running.post(log[:190].with_columns(label=pl.lit("denied")))
    with kept(tmp_path, config) as running:
        receipt = running.post(log[190:].with_columns(label=pl.lit("pending")))
    assert [problem["reason"] for problem in receipt["problems"]] == ["bad_label"]


def test_a_failed_checkpoint_loses_nothing(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with kept(tmp_path, config_for()) as running:
        running.post(make_log(500))
        monkeypatch.setattr("fairwatch.store.files.write_whole", full)
        with pytest.raises(worker.Unavailable, match="No space"):
            running.call(running.keeper.checkpoint)
    monkeypatch.undo()
    with kept(tmp_path, config_for()) as running:
        assert running.post(make_log(600))["duplicate"] == 500


def test_rows_are_refused_while_there_is_still_room_for_a_checkpoint(tmp_path, monkeypatch):
    with kept(tmp_path, config_for()) as running:
        monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(total=10**9, free=10**7))
        with pytest.raises(worker.Unavailable, match="9 MB free"):
            running.post(make_log(10))
        running.call(running.keeper.checkpoint)
        monkeypatch.undo()
        assert running.post(make_log(10))["accepted"] == 10


def test_a_full_queue_refuses_rows_and_then_takes_them(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "MAX_QUEUED_BYTES", 1000)
    log = make_log(200)
    with kept(tmp_path, config_for()) as running:
        with pytest.raises(worker.Overloaded):
            together(running, [log[:100], log[100:]])
        assert running.report()["rows"]["accepted"] == 100
        assert running.post(log[100:])["accepted"] == 100


def test_labels_past_the_waiting_limit_are_refused_but_those_that_can_join_are_not(tmp_path):
    log = make_log(500)
    with kept(tmp_path, config_for(retention={"waiting_labels": 100})) as running:
        running.post(log[300:].drop("label"))
        receipt = running.post(log.select("id", "label"), "labels")
        assert (receipt["accepted"], receipt["rejected"]) == (300, 200)
        assert receipt["problems"][0]["reason"] == "too_many_waiting"
        assert (running.report()["labels"]["waiting"], running.report()["rows"]["labelled"]) == (100, 200)


def test_random_kills_lose_and_double_nothing(tmp_path):
    for result in study(tmp_path, kills=3, seed=1):
        assert result["rows sent"] == result["counted"] == result["labelled"]
        assert result["largest difference in a gap"] < 1e-6
        assert result["pages"] == result["pages uninterrupted"]
