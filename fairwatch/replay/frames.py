"""The engine from Python."""

from typing import Any

from fairwatch.config.load import ConfigLike, load_config
from fairwatch.decode.logs import Log
from fairwatch.replay.run import replay


def report(
    config: ConfigLike, log: Log | list[Log], labels: Log | list[Log] | None = None, model: str | None = None
) -> dict[str, Any]:
    """What `fairwatch report --format json` prints, for data frames (pandas, polars or Arrow) or files.

    >>> config = {"models": {"loans": {"attributes": {"region": {"column": "region"}}}}}
    >>> fairwatch.report(config, frame)["models"]["loans"]["gaps"]  # doctest: +SKIP
    """
    name, settings = load_config(config).pick(model)
    return {"models": {name: replay(name, settings, as_logs(log), as_logs(labels)).report()}}


def as_logs(logs: Log | list[Log] | None) -> list[Log]:
    """One log, several, or a list of rows as dicts."""
    if isinstance(logs, list | tuple) and not (logs and isinstance(logs[0], dict)):
        return list(logs)
    return [] if logs is None else [logs]
