import numpy as np
import polars as pl
import pytest

from fairwatch.decode.batch import ARRIVAL
from fairwatch.replay import spool
from tests.support.logs import make_log, report_on, step


@pytest.mark.parametrize("distinct_times", [1, 7, 10**6])
@pytest.mark.parametrize("sorted_frames", [False, True])
def test_a_log_larger_than_memory_comes_out_as_a_stable_sort(monkeypatch, distinct_times, sorted_frames):
    for name, value in {"MEMORY_BYTES": 20_000, "CHUNK_ROWS": 200, "PAGE_ROWS": 90, "SHUFFLED_PAGE_ROWS": 40}.items():
        monkeypatch.setattr(spool, f"_{name}", value)
    times = np.random.default_rng(0).integers(0, distinct_times, (10, 300))
    times = (np.sort(times) if sorted_frames else times).ravel()
    rows = spool.Spool()
    for part in pl.DataFrame({ARRIVAL: times}).with_row_index().iter_slices(300):
        rows.add(part.with_columns(late=1) if part["index"][0] > 1000 else part)
    chunks = list(rows.in_order())
    assert [place for chunk in chunks for place in chunk["index"]] == np.argsort(times, kind="stable").tolist()
    assert max(map(len, chunks)) < 1500


@pytest.mark.parametrize("disorder", [0, 20, 5000])
def test_a_replay_is_the_same_whether_it_streams_or_has_to_sort(monkeypatch, disorder):
    monkeypatch.setattr(spool, "_CHUNK_ROWS", 1000)
    log = make_log(12_000, step(12_000, 9000, 0.0, 0.4))
    jittered = log[np.argsort(np.arange(len(log)) + np.random.default_rng(0).random(len(log)) * disorder)]
    parts, settings = list(jittered.iter_slices(500)), {"baseline": {"first": "30m"}}
    found, expected = report_on(parts, **settings), report_on(log, **settings)
    assert found["rows"] == expected["rows"]
    assert [alert["started"] for alert in found["alerts"]] == [alert["started"] for alert in expected["alerts"]] != []
