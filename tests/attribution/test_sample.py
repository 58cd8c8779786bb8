import numpy as np
import polars as pl
import pytest

from fairwatch.attribution.features import NUMBERS
from fairwatch.common import persist
from fairwatch.common.times import DAWN, MINUTE, NEVER, SECOND
from fairwatch.engine.cases import Question, asked_case
from fairwatch.engine.operations import Rebaseline
from fairwatch.ledger.fields import KEY, LABEL, TIME
from fairwatch.ledger.keys import id_keys
from tests.support.engine import feed, monitor_for
from tests.support.logs import START, make_log

SIZE = 500


def minutes(first, last):
    return START * SECOND + first * MINUTE, START * SECOND + last * MINUTE


def monitor_after(log, batch_rows=5000, **model):
    settings = {"baseline": {"first": "20m"}, "snapshots": {"rows": SIZE}, "features": ["x0", "email"]} | model
    monitor = monitor_for(**settings)
    for part in log.iter_slices(batch_rows):
        feed(monitor, part)
    return monitor


@pytest.mark.parametrize("span", [minutes(0, 20), minutes(95, 100), minutes(40, 100)])
def test_draws_do_not_depend_on_batching(span):
    log = make_log(20_000, gap=0)
    one, other = (monitor_after(log, rows).sample.draw(span, SIZE, []) for rows in (700, 20_000))
    assert len(one[KEY]) == SIZE
    np.testing.assert_array_equal(one[KEY], other[KEY])
    np.testing.assert_array_equal(one[NUMBERS], other[NUMBERS])


def test_the_sample_stays_small_and_survives_a_checkpoint():
    monitor = monitor_after(make_log(200_000, gap=0, per_minute=2000))
    assert len(monitor.sample) < 20 * SIZE
    restored = persist.loads(persist.dumps(monitor.sample))
    drawn = (sample.draw(minutes(0, 20), SIZE, [])[NUMBERS] for sample in (monitor.sample, restored))
    np.testing.assert_array_equal(*drawn)


def test_late_labels_reach_their_rows():
    log = make_log(10_000)
    monitor = monitor_after(log.drop("label"))
    feed(monitor, log.select("id", "label"), "labels")
    drawn = monitor.sample.draw((DAWN, NEVER), 10_000, [])
    truth = dict(zip(id_keys(log["id"].cast(pl.String)).tolist(), log["label"], strict=True))
    assert drawn[LABEL].tolist() == [truth[key] for key in drawn[KEY].tolist()]


def test_erasure_leaves_neither_the_row_nor_its_text():
    monitor = monitor_after(make_log(100).with_columns(email=pl.format("user{}@example.org", "id")))
    assert b"user7@" in persist.dumps(monitor.sample)
    key = id_keys(pl.Series(["7"]))
    monitor.sample.forget(key)
    assert len(monitor.sample) == 99 and key not in monitor.sample.draw((DAWN, NEVER), 100, [])[KEY]
    assert b"user7@" not in persist.dumps(monitor.sample) and b"user8@" in persist.dumps(monitor.sample)


def test_old_rows_expire_but_the_baselines_stay():
    monitor = monitor_after(make_log(20_000, gap=0), 1000, retention={"rows": "30m"})
    times = monitor.sample.draw((DAWN, NEVER), 20_000, [])[TIME]
    start, end = minutes(20, 65)
    assert not ((times >= start) & (times < end)).any() and (times < start).sum() == SIZE


def test_a_new_baseline_replaces_the_old_rows():
    log = make_log(30_000, gap=0).with_columns(x0=pl.col("id") / 200)
    monitor = monitor_after(log[:20_000])
    Rebaseline(0, "test").apply(monitor)
    feed(monitor, log[20_000:])
    before = asked_case(monitor, Question(), "demand", "test").sample.before.numbers
    assert len(before) == SIZE and 79 <= before.min() < before.max() <= 101
