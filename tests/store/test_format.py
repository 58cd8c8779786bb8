import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from fairwatch.common import persist
from fairwatch.common.errors import StateError
from fairwatch.store.database import Database
from fairwatch.store.schema import MIGRATIONS
from tests.store.make_fixture import CONFIG, FIXTURES, LOG
from tests.support.keeping import kept
from tests.support.logs import gap_values


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_state_of_every_format_comes_back_and_goes_on(tmp_path, version):
    shutil.unpack_archive(FIXTURES / f"format-{version}.zip", tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    with kept(tmp_path, CONFIG) as running:
        report = running.report()
        assert (report["rows"], report["waivers"], report["changes"][1:]) == (expected["rows"], expected["waivers"], [])
        assert {key: gap_values(report)[key] for key in gap_values(expected)} == pytest.approx(gap_values(expected))
        assert [alert["started"] for alert in report["alerts"]] == [alert["started"] for alert in expected["alerts"]]
        assert running.post(LOG.drop("label"))["duplicate"] == 1900
        assert running.report()["rows"]["labelled"] == 1100


def version_and_tables(folder):
    with closing(sqlite3.connect(folder / "fairwatch.db")) as sql:
        names = [name for (name,) in sql.execute("SELECT name FROM sqlite_master")]
        return sql.execute("PRAGMA user_version").fetchone()[0], "added" in names


def test_an_upgrade_happens_whole_or_not_at_all_and_its_result_is_refused_by_the_older_version(tmp_path):
    Database(tmp_path, writer=True).close()
    present = len(MIGRATIONS)
    try:
        MIGRATIONS.extend([lambda sql: sql.execute("CREATE TABLE added (x)"), lambda sql: sql.execute("no such SQL")])
        with pytest.raises(StateError):
            Database(tmp_path, writer=True)
        assert version_and_tables(tmp_path) == (present, False)
        MIGRATIONS.pop()
        Database(tmp_path, writer=True).close()
        assert version_and_tables(tmp_path) == (present + 1, True)
    finally:
        del MIGRATIONS[present:]
    with pytest.raises(StateError, match="newer fairwatch"):
        Database(tmp_path, writer=True)


def test_only_plain_data_and_marked_classes_can_be_stored():
    state = {("a", 1): [np.arange(6.0).reshape(2, 3).T, np.zeros((0, 3), np.int8), np.array(["é"]), None, 2**62]}
    for before, after in zip(state["a", 1], persist.loads(persist.dumps(state))["a", 1], strict=True):
        np.testing.assert_array_equal(before, after, strict=True)
    for value in (object(), np.array([object()])):
        with pytest.raises(TypeError):
            persist.dumps(value)
