"""A log without times is given no dates."""

import pytest

from tests.support.daemon import cli, write_config
from tests.support.logs import config_for, make_log


@pytest.mark.parametrize("form", ["table", "json", "html"])
def test_alerts_and_snapshots_have_no_date(tmp_path, form):
    make_log(3000, gap=0.3).drop("time").with_columns(model=1).write_csv(tmp_path / "log.csv")
    config = config_for(columns={"version": "model"})
    printed = cli("report", "-c", write_config(tmp_path, config), tmp_path / "log.csv", "--format", form).stdout
    assert "the limit is 0.1" in printed
    assert "1970-" not in printed
