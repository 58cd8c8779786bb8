import numpy as np
import polars as pl
import pytest

from fairwatch.decode.batch import ARRIVAL
from fairwatch.replay import spool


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
