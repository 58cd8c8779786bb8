from contextlib import closing

import polars as pl
import pytest

from fairwatch.common.errors import StateError
from fairwatch.common.times import DAY, now
from fairwatch.daemon.erasure import erase
from fairwatch.daemon.jobs.upkeep import Upkeep
from fairwatch.ledger.keys import id_keys
from fairwatch.store.backup import copy_state
from fairwatch.store.checkpoints import stored_models
from fairwatch.store.database import Database
from fairwatch.store.journal import Journal
from tests.support.keeping import kept
from tests.support.logs import OBSERVED, PROXIES, SAMPLED, config_for, gap_values, make_log


def everything_in(folder):
    """All bytes, with compressed files of rows expanded too."""
    frames = [pl.read_ipc(path).write_ipc(None).getvalue() for path in folder.glob("files/*.arrow")]
    return b"".join([*frames, *(path.read_bytes() for path in folder.rglob("*") if path.is_file())])


def tidy(running):
    running.call(running.keeper.checkpoint)
    return running.call(running.daemon.sweep)


def test_an_erased_id_leaves_no_trace(tmp_path):
    log = make_log(6300, sampled=1).with_columns(id=pl.format("person-with-a-long-id-{}-", "id"))
    config = config_for({"segment": {"infer": PROXIES | {"warm_up": 9000}, "truth": "group"}} | SAMPLED)
    gone, staying = log[[5, 6050, 6150, 6250]], log[[6]]

    def traces(rows):
        marks = [*(text.encode() for text in rows["id"]), *(key.tobytes() for key in id_keys(rows["id"]))]
        stored = everything_in(tmp_path)
        return [mark in stored for mark in marks]

    with kept(tmp_path, config, crash=True) as running:
        running.post(log[:6000])
        running.post(log[6000:6100])
        running.post(log[6200:].select("id", "label"), "labels")
        tidy(running)
        running.post(log[6100:6200])
        tidy(running)
        assert all(traces(gone))
        before = running.report()
        assert erase(running.daemon, running.keeper, gone["id"].to_list(), "asked") == 4
        assert running.call(running.daemon.sweep)
        assert not any(traces(gone))
        assert all(traces(staying))
    with kept(tmp_path, config) as running:
        assert running.stored_rows() == 6197
        assert running.report()["labels"]["waiting"] == 99
        assert gap_values(running.report()) == gap_values(before)


def test_a_backup_of_a_running_daemon_restores_and_overwrites_nothing(tmp_path):
    log = make_log(6500)
    with kept(tmp_path / "live", config_for()) as running:
        running.post(log[:6000])
        tidy(running)
        running.post(log[6000:])
        copy_state(tmp_path / "live", tmp_path / "backup")
        before = running.report()
    with pytest.raises(StateError, match="already holds"):
        copy_state(tmp_path / "backup", tmp_path / "live")
    copy_state(tmp_path / "backup", tmp_path / "restored")
    with kept(tmp_path / "restored", config_for()) as running:
        assert gap_values(running.report()) == gap_values(before)
        assert running.post(log)["duplicate"] == 6500
    assert not [path for path in (tmp_path / "backup").rglob("*") if path.stat().st_mode & 0o077]


def test_a_reader_keeps_its_files_while_they_expire(tmp_path):
    log = make_log(12_000)
    with kept(tmp_path, config_for(retention={"rows": "10m"})) as running:
        running.post(log[:6000])
        with closing(Database(tmp_path, writer=False)) as reader, reader.transaction():
            reader.last_seq()
            running.post(log[6000:])
            assert not tidy(running)
            assert [frame.height for _, frame in Journal(reader, "m").frames()] == [6000]
        assert tidy(running)
        assert len(list(tmp_path.glob("files/*.arrow"))) == 1


def test_rows_and_join_records_expire_when_traffic_has_stopped(tmp_path, monkeypatch):
    log = make_log(6000).with_columns(time=pl.col("time") + (pl.col("id") == 7) * 86_400 * 400)
    with kept(tmp_path, config_for()) as running:
        running.post(log.filter(pl.col("id") != 7)[:5000])
        running.post(log[:8])
        running.post(log[5900:].select("id", "label"), "labels")
        for days, rows in ((29, 5001), (31, 0)):
            monkeypatch.setattr("fairwatch.daemon.keeper.now", lambda days=days: now() + days * DAY)
            tidy(running)
            assert running.stored_rows() == rows
        assert running.keeper.disk_bytes["joins"] > 100_000
        monkeypatch.setattr("fairwatch.daemon.keeper.now", lambda: now() + 130 * DAY)
        tidy(running)
        assert running.keeper.disk_bytes["joins"] < 100
        assert (running.report()["rows"]["accepted"], running.keeper.monitor.joins.waiting) == (5001, 0)


def test_the_disk_budget_holds_and_says_so(tmp_path):
    with kept(tmp_path, config_for(retention={"disk": "2MB"})) as running:
        for part in make_log(40_000).iter_slices(5000):
            running.post(part)
        tidy(running)
        assert 1e6 < sum(path.stat().st_size for path in tmp_path.glob("files/*")) < 2.01e6
        assert any("retention.disk" in notice for notice in running.report()["notices"])


def test_a_trickle_makes_few_files_and_keeps_its_order(tmp_path):
    with kept(tmp_path, config_for()) as running:
        for part in make_log(400).iter_slices(10):
            running.post(part)
            tidy(running)
        ids = running.call(lambda: [int(id) for _, frame in running.keeper.journal.frames() for id in frame["@id"]])
    assert ids == list(range(400))
    assert len(list(tmp_path.glob("files/*.arrow"))) <= 6


def test_a_removed_model_is_kept_for_its_retention_and_then_deleted(tmp_path, monkeypatch):
    with kept(tmp_path, config_for()) as running:
        running.call(Upkeep(running.daemon).note_removed_models)
        running.post(make_log(6000))
    for days, names in ((0, {"m", "other"}), (29, {"m", "other"}), (31, {"other"})):
        monkeypatch.setattr("fairwatch.daemon.jobs.upkeep.now", lambda days=days: now() + days * DAY)
        with kept(tmp_path, {"models": {"other": {"attributes": OBSERVED}}}) as running:
            upkeep = Upkeep(running.daemon)
            running.call(upkeep.note_removed_models)
            upkeep.run()
            assert set(running.call(lambda: stored_models(running.daemon.database))) == names
    assert not list(tmp_path.glob("files/*"))
