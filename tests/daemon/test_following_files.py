import gzip
import os
import shutil
import time

import pytest

from fairwatch.common.times import DAY, now
from fairwatch.daemon.jobs.tailing import Tail
from fairwatch.decode.columns import Wanted
from fairwatch.sources.files import FileFollower
from tests.support.keeping import kept
from tests.support.logs import config_for, make_log


class Reader:
    """Each read is a restart, with only the stored bookmarks to go by."""

    def __init__(self, pattern):
        self.pattern, self.bookmarks, self.seen = pattern, {}, []

    def read(self):
        self.follower = FileFollower([self.pattern], Wanted(frozenset({"n"})), self.bookmarks)
        self.follower.poll(self._store)
        return self.seen

    def _store(self, chunk):
        assert not chunk.batch.faults
        self.seen += [int(float(value)) for value in chunk.batch.frame["n"]]
        self.bookmarks[chunk.key] = chunk.bookmark


def append(path, text, age=0):
    if isinstance(text, range):
        text = "".join(f'{{"n": {number}}}\n' for number in text)
    with path.open("a") as file:
        file.write(text)
    os.utime(path, (time.time() - age,) * 2)


def zipped(path, name):
    path.with_name(name).write_bytes(gzip.compress(path.read_bytes()))
    shutil.copystat(path, path.with_name(name))
    path.unlink()


def copied_and_truncated(path, name):
    shutil.copy2(path, path.with_name(name))
    os.truncate(path, 0)


@pytest.mark.parametrize("pattern", ["app.log", "app.log*"])
@pytest.mark.parametrize(
    ("rotate", "suffix"),
    [(lambda path, name: path.rename(path.with_name(name)), ""), (copied_and_truncated, ""), (zipped, ".gz")],
    ids=["rename", "copytruncate", "gzip"],
)
def test_two_rotations_while_stopped_lose_and_double_nothing(tmp_path, pattern, rotate, suffix):
    path, reader = tmp_path / "app.log", Reader(tmp_path / pattern)
    append(path, range(1000), age=40)
    reader.read()
    append(path, range(1000, 1500), age=30)
    rotate(path, f"app.log.2{suffix}")
    append(path, range(1500, 2500), age=20)
    rotate(path, f"app.log.1{suffix}")
    append(path, range(2500, 2600))
    assert reader.read() == list(range(2600))
    assert reader.read() == list(range(2600))


def test_a_rotated_file_that_is_listed_only_after_a_later_one_was_read_is_not_lost(tmp_path):
    path, reader = tmp_path / "app.log", Reader(tmp_path / "app.log")
    append(path, range(100), age=30)
    reader.read()
    path.rename(tmp_path / "app.log.2")
    append(path, range(200, 300), age=10)
    reader.read()
    append(tmp_path / "app.log.1", range(100, 200), age=20)
    assert sorted(reader.read()) == list(range(300))
    assert len(reader.read()) == 300


def test_a_copy_made_earlier_is_not_read_again(tmp_path):
    path, reader = tmp_path / "app.log", Reader(tmp_path / "*.log")
    append(path, range(1000))
    shutil.copy(path, tmp_path / "copy.tmp")
    append(path, range(1000, 1200))
    reader.read()
    (tmp_path / "copy.tmp").rename(tmp_path / "copy.log")
    assert reader.read() == list(range(1200))


def test_rotated_history_that_the_glob_does_not_name_is_left_alone(tmp_path):
    reader = Reader(tmp_path / "app.log")
    append(tmp_path / "app.log.1", range(100, 200), age=60)
    append(tmp_path / "app.log", range(100))
    reader.read()
    assert reader.read() == list(range(100))


def test_files_that_share_a_long_header_are_each_read(tmp_path):
    reader, padding = Reader(tmp_path / "*.csv"), [f"column_{index}" for index in range(600)]
    for name, numbers in (("a.csv", range(50)), ("b.csv", range(50, 70))):
        append(tmp_path / name, ",".join([*padding, "n"]) + "\n" + "".join(f"{'1,' * 600}{n}\n" for n in numbers))
        reader.read()
    assert reader.seen == list(range(70))


@pytest.mark.parametrize(
    ("start", "half", "rest"), [("m,n\n0,1\n", "0,2\n0,3", "4\n"), ('{"n": 1}\n', '{"n": 2}\n{"n": 3', "4}\n")]
)
def test_a_half_written_line_of_a_log_waits_through_a_long_pause(tmp_path, start, half, rest):
    path, reader = tmp_path / "app.log", Reader(tmp_path / "app.log")
    append(path, start, age=7200)
    reader.read()
    append(path, half, age=3600)
    assert reader.read() == [1, 2]
    append(path, rest)
    assert reader.read() == [1, 2, 34]


def test_an_export_without_a_final_line_break_is_read_to_its_end(tmp_path):
    append(tmp_path / "a.csv", "m,n\n0,1\n0,2", age=120)
    assert Reader(tmp_path / "*.csv").read() == [1, 2]


def test_a_damaged_file_is_named_and_does_not_hold_back_the_next(tmp_path):
    reader = Reader(tmp_path / "*")
    (tmp_path / "a.gz").write_bytes(gzip.compress(b'{"n": 7}\n' * 99)[:-12])
    append(tmp_path / "b.log", range(3))
    assert reader.read() == [0, 1, 2]
    assert list(reader.follower.errors) == [tmp_path / "a.gz"]


def test_a_bookmark_goes_a_month_after_its_file_and_not_before(tmp_path, monkeypatch):
    for seed, name in enumerate(("gone.csv", "stays.csv")):
        make_log(100, seed=seed).drop("id").write_csv(tmp_path / name)
    with kept(tmp_path / "state", config_for()) as running:
        tail = Tail(running.daemon, "m", "predictions", [tmp_path / "*.csv"])
        tail.poll()
        (tmp_path / "gone.csv").unlink()
        for days, left in ((29, 2), (31, 1), (99, 1)):
            for module in ("daemon.jobs.tailing", "store.documents"):
                monkeypatch.setattr(f"fairwatch.{module}.now", lambda days=days: now() + days * DAY)
            tail.poll()
            assert len(tail.follower.bookmarks) == left
        Tail(running.daemon, "m", "predictions", [tmp_path / "*s.csv"]).poll()
        assert running.report()["rows"]["accepted"] == 200


def test_neighbouring_and_overlapping_sources_read_each_row_once_across_a_restart(daemon, tmp_path):
    def grow(rows):
        for name in ("a", "b"):
            with (tmp_path / f"{name}.jsonl").open("a") as file:
                file.writelines(f'{{"score": 0.{row}, "group": "{name}"}}\n' for row in rows)

    grow(range(10))
    running = daemon(config_for(sources=[{"file": name} for name in ("a.jsonl", "b.jsonl", "*.jsonl")]))
    running.report_with(accepted=20)
    running.stop()
    grow(range(10, 20))
    running.start().report_with(accepted=40)
    grow(range(20, 21))
    running.report_with(accepted=42)
