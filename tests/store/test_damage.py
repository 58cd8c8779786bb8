import shutil
import sqlite3
from contextlib import closing

import pytest

from fairwatch.common.errors import StateError
from fairwatch.store.database import Database
from tests.support.keeping import kept
from tests.support.logs import config_for, make_log


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    """A state folder as a kill leaves it, with a checkpoint, files, and a journal that is only in the WAL."""
    folder, log = tmp_path_factory.mktemp("live"), make_log(6100)
    with kept(folder, config_for()) as running:
        running.post(log[:6000])
        running.call(running.keeper.checkpoint)
        running.call(lambda: running.daemon.database.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall())
        running.post(log[6000:])
        return running.call(lambda: shutil.copytree(folder, tmp_path_factory.mktemp("crashed") / "state"))


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def edit(statement):
    def damage(folder):
        with closing(sqlite3.connect(folder / "fairwatch.db")) as sql, sql:
            sql.execute(statement)

    return damage


DAMAGE = {
    "database deleted": lambda folder: (folder / "fairwatch.db").unlink(),
    "database emptied": lambda folder: (folder / "fairwatch.db").write_bytes(b""),
    "database overwritten": lambda folder: [path.write_bytes(b"x" * 9999) for path in folder.glob("fairwatch.db*")],
    "wal deleted": lambda folder: (folder / "fairwatch.db-wal").unlink(),
    "run changed": lambda folder: flip(next(folder.glob("files/*.run"))),
    "run deleted": lambda folder: next(folder.glob("files/*.run")).unlink(),
    "rows deleted": lambda folder: next(folder.glob("files/*.arrow")).unlink(),
    "checkpoint cut": edit("UPDATE checkpoints SET state = substr(state, 1, length(state) - 1)"),
    "checkpoint deleted": edit("DELETE FROM checkpoints"),
    "journal changed": edit("UPDATE journal SET rows = substr(rows, 2) WHERE rows IS NOT NULL"),
    "document changed": edit("UPDATE documents SET body = x'7b7d' WHERE key = 'arrivals'"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_reported_at_every_start_and_nothing_is_reset(crashed, tmp_path, name):
    folder = shutil.copytree(crashed, tmp_path / "state")
    DAMAGE[name](folder)
    files = set((folder / "files").iterdir())
    for _ in range(2):
        with pytest.raises(StateError, match="the state is damaged"), kept(folder, config_for()):
            pass
    assert set((folder / "files").iterdir()) == files


def test_the_undamaged_folder_starts_and_only_for_one_daemon(crashed, tmp_path):
    with kept(shutil.copytree(crashed, tmp_path / "state"), config_for()) as running:
        assert running.report()["rows"]["accepted"] == 6100
        with pytest.raises(StateError, match="another fairwatch"):
            Database(tmp_path / "state", writer=True)
