"""Reads a daemon's state from its folder, whether or not it is running."""

from contextlib import closing
from typing import Any

from fairwatch.common.errors import StateError
from fairwatch.config.root import Config
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.review import review
from fairwatch.store.checkpoints import load_monitor
from fairwatch.store.database import Database
from fairwatch.store.documents import Documents

Entry = dict[str, Any]


def stored_reviews(
    config: Config, model: str | None, since: int | None = None, until: int | None = None
) -> tuple[dict[str, Entry], dict[str, Monitor]]:
    """Of the named model, or of all that the daemon has run with."""
    reports, monitors = {}, {}
    with closing(Database(config.state_dir, writer=False)) as database:
        for name in _names(config, model):
            with database.transaction():
                if monitor := load_monitor(database, name):
                    monitors[name], reports[name] = monitor, review(monitor, _snapshots(database, name), since, until)
    if not reports:
        raise StateError(f"{config.state_dir}: nothing is stored for {', '.join(_names(config, model))}")
    return reports, monitors


def stored_snapshots(config: Config, model: str | None) -> list[Entry]:
    with closing(Database(config.state_dir, writer=False)) as database, database.transaction():
        return [snapshot for name in _names(config, model) for snapshot in _snapshots(database, name)]


def _snapshots(database: Database, name: str) -> list[Entry]:
    """Newest first."""
    return list(reversed(Documents(database, name, "snapshots").all().values()))


def _names(config: Config, model: str | None) -> list[str]:
    return list(config.models) if model is None else [config.pick(model)[0]]
