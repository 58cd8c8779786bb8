"""Rows are answered once they are stored, and counted a little later, together."""

import numpy as np
import polars as pl
import pytest

from fairwatch.common import persist
from fairwatch.daemon.publisher import Publisher
from fairwatch.daemon.submissions import Gathered, Submission
from fairwatch.decode.columns import Wanted
from fairwatch.decode.decoder import Decoder
from fairwatch.engine.monitor import Monitor
from tests.support.keeping import kept
from tests.support.logs import config_for, gap_values, make_log, model_for, report_on, step


@pytest.fixture(autouse=True)
def rows_wait(monkeypatch):
    monkeypatch.setattr(Publisher, "is_rested", False)


@pytest.mark.parametrize("without", [[], ["time"]])
def test_a_row_that_is_sent_again_before_it_is_counted_is_a_duplicate(tmp_path, without):
    log = make_log(300).drop(without)
    with kept(tmp_path, config_for()) as running:
        receipts = [running.post(log[100:200])]
        assert running.keeper.monitor.tally["accepted"] == 0
        receipts += [running.post(log[:150]), running.post(log)]
        assert [(item["accepted"], item["duplicate"]) for item in receipts] == [(100, 0), (100, 50), (100, 200)]
        assert running.report()["rows"].items() >= {"accepted": 300, "duplicate": 250}.items()


def test_labels_keep_their_place_between_predictions_with_one_id(tmp_path):
    first, second = make_log(400), make_log(400, seed=1)
    second = second.with_columns(second["time"] + 600).drop("label")
    with kept(tmp_path, config_for()) as running:
        running.post(first.drop("label"))
        for part in first.select("id", "label").iter_slices(100):
            running.post(part, "labels")
        running.post(second)
        expected = report_on([first, second])
        assert gap_values(running.report()) == pytest.approx(gap_values(expected))


def test_labels_between_predictions_wait_with_them_and_join_after_a_crash(tmp_path):
    log = make_log(1200)
    with kept(tmp_path, config_for(), crash=True) as running:
        for part in log.iter_slices(100):
            running.post(part.drop("label"))
            running.post(part.select("id", "label"), "labels")
        assert running.keeper.monitor.tally["accepted"] == 0
    with kept(tmp_path, config_for()) as running:
        assert gap_values(running.report()) == pytest.approx(gap_values(report_on(log)))


def test_a_restart_counts_rows_in_the_batches_that_they_were_first_counted_in(tmp_path):
    """Rows that come out of order, or without ids, leave a state that depends on where the batches are cut."""
    config, log = config_for(baseline={"first": "10m"}), make_log(9000, step(9000, 5000, 0.0, 0.3)).drop("id")
    parts = list(log.iter_slices(300))
    order = np.argsort(np.arange(len(parts)) + np.random.default_rng(0).uniform(0, 8, len(parts)))

    def engine_state(running):
        running.call(running.keeper.catch_up)
        monitor = running.keeper.monitor
        return persist.dumps(
            [monitor.lanes, monitor.book, monitor.sample.parts, monitor.clock, monitor.decoder.changes]
        )

    with kept(tmp_path, config, crash=True) as running:
        for turn, index in enumerate(order):
            running.post(parts[index])
            if turn % 7 == 6:
                running.call(running.keeper.catch_up)
        before = engine_state(running)
        assert running.keeper.monitor.book.alerts
    with kept(tmp_path, config) as running:
        assert engine_state(running) == before


@pytest.mark.parametrize(("later", "sizes"), [({"p_b": 1}, [200, 200]), ({"p_a": 0.2, "p_b": 0.2}, [400, 0])])
def test_a_rows_probabilities_are_replaced_whole_or_not_at_all(tmp_path, later, sizes):
    log, attributes = make_log(400), {"group": {"probabilities": {"a": "p_a", "b": "p_b"}}}
    updates = [log.select("id", p_a=1), log[:200].select("id", **later)]
    with kept(tmp_path, config_for(attributes)) as running:
        running.post(log)
        for update in updates:
            running.post(update, "labels")
        live = running.report()
    together = report_on(log, attributes, updates)
    over_logged = report_on(log.with_columns(p_a=1, p_b=0), attributes, updates)
    for report in (live, together, over_logged):
        assert [size["rows"] for size in report["sizes"] if size["window"] == "all"] == [*sizes, 0]


def test_rows_that_the_engine_fails_on_make_no_later_copy_a_duplicate(tmp_path, monkeypatch):
    def add_predictions(monitor, rows, add=Monitor.add_predictions):
        assert "13" not in rows.frame["@id"]
        add(monitor, rows)

    monkeypatch.setattr(Monitor, "add_predictions", add_predictions)
    log = make_log(150).with_columns(id=pl.int_range(150))
    with kept(tmp_path, config_for()) as running:
        running.post(log[:100])
        assert running.post(log[50:])["accepted"] == 100
        assert running.report()["rows"].items() >= {"accepted": 100, "rejected": 100, "duplicate": 0}.items()


def test_a_numeric_time_is_read_alike_when_json_and_csv_wait_together():
    model = model_for(time_format="%Y%m%d%H%M%S")
    bodies = b'{"time":20260101120000,"score":0.7,"group":"a"}', b"time,score,group\n20260101120000,0.7,a\n"
    gathered = Gathered.of([Submission("m", "predictions", body) for body in bodies], Wanted.by(model))
    assert Decoder.for_model(model).decode(gathered.raw, "predictions").frame["@time"].to_list() == [1767268800e6] * 2


def test_a_start_saves_what_it_replayed_so_that_crashes_do_not_pile_up_the_journal(tmp_path):
    with kept(tmp_path, config_for(), crash=True) as running:
        running.post(make_log(100))
    with kept(tmp_path, config_for(), crash=True) as running:
        running.call(running.keeper.attend)
        database = running.daemon.database
        saved = running.call(lambda: database.sql.execute("SELECT seq FROM checkpoints").fetchone()[0])
        assert saved == running.call(database.last_seq) > 0
