"""Rows are answered once they are stored, and counted a little later, together."""

import numpy as np
import pytest

from fairwatch.common import persist
from fairwatch.daemon.publisher import Publisher
from tests.support.keeping import kept
from tests.support.logs import config_for, gap_values, make_log, report_on, step


@pytest.fixture(autouse=True)
def rows_wait(monkeypatch):
    monkeypatch.setattr(Publisher, "is_rested", False)


@pytest.mark.parametrize("without", [[], ["time"]])
def test_a_row_that_is_sent_again_before_it_is_counted_is_a_duplicate(tmp_path, without):
    log = make_log(300).drop(without)
    with kept(tmp_path, config_for()) as running:
        receipts = [running.post(part) for part in (log[100:200], log[:150], log)]
        assert running.keeper.monitor.tally["accepted"] == 0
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


def test_a_restart_counts_rows_in_the_batches_that_they_were_first_counted_in(tmp_path):
    """Rows that come out of order, or without ids, leave a state that depends on where the batches are cut."""
    config, log = config_for(baseline={"first": "10m"}), make_log(9000, step(9000, 5000, 0.0, 0.3)).drop("id")
    parts = list(log.iter_slices(300))
    order = np.argsort(np.arange(len(parts)) + np.random.default_rng(0).uniform(0, 8, len(parts)))

    def engine_state(running):
        running.call(running.keeper.catch_up)
        monitor = running.keeper.monitor
        return persist.dumps([monitor.lanes, monitor.book, monitor.sample.parts, monitor.clock])

    with kept(tmp_path, config, crash=True) as running:
        for turn, index in enumerate(order):
            running.post(parts[index])
            if turn % 7 == 6:
                running.call(running.keeper.catch_up)
        before = engine_state(running)
        assert running.keeper.monitor.book.alerts
    with kept(tmp_path, config) as running:
        assert engine_state(running) == before
