"""`fairwatch report`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fairwatch.cli.options import ConfigOption, LabelsOption, LogsArgument, ModelOption, instant
from fairwatch.cli.output import print_json
from fairwatch.cli.progress import replay_progress
from fairwatch.common.errors import InputError

if TYPE_CHECKING:
    from fairwatch.config.root import Config
    from fairwatch.engine.monitor import Monitor

Results = tuple[dict[str, dict[str, Any]], dict[str, "Monitor"]]


def report(
    config: ConfigOption,
    logs: LogsArgument = None,
    labels: LabelsOption = None,
    model: ModelOption = None,
    output: Annotated[Literal["table", "json", "html"], typer.Option("--format")] = "table",
    stored: Annotated[bool, typer.Option("--stored", help="Review the daemon's state instead of logs.")] = False,
    since: Annotated[str | None, typer.Option("--from", help="With --stored: an ISO 8601 date or time.")] = None,
    until: Annotated[str | None, typer.Option("--to", help="With --stored: the end, which is not included.")] = None,
) -> None:
    """Replay logs in event time, or review the daemon's state: gaps, alerts and their causes."""
    from fairwatch.config.load import load_config

    settings = load_config(config)
    if stored and (logs or labels):
        raise InputError("--stored reads the daemon's state, so it takes no logs or --labels")
    if not stored and (since or until):
        raise InputError("--from and --to go with --stored")
    reports, monitors = _reviewed(settings, model, since, until) if stored else _replayed(settings, model, logs, labels)
    if output == "json":
        print_json({"models": reports})
    elif output == "html":
        from fairwatch.render.html import report_page

        sys.stdout.buffer.write(report_page(reports, monitors).encode())
    else:
        from fairwatch.render.table import print_reports

        print_reports(reports)


def _replayed(settings: "Config", model: str | None, logs: list[Path] | None, labels: list[Path] | None) -> Results:
    from fairwatch.render.words import problem_in_words
    from fairwatch.replay.run import replay

    name, chosen = settings.pick(model)
    if not logs:
        raise InputError("name at least one log, or use --stored")
    with replay_progress([*logs, *(labels or [])]) as (on_bytes, on_rows):
        result = replay(name, chosen, logs, labels or [], on_bytes, on_rows)
        found = result.report()
    for problem in found["problems"]:
        print(problem_in_words(problem), file=sys.stderr)
    return {name: found}, {name: result.monitor}


def _reviewed(settings: "Config", model: str | None, since: str | None, until: str | None) -> Results:
    from fairwatch.cli.stored import stored_reviews

    start = None if since is None else instant("--from", since)
    end = None if until is None else instant("--to", until)
    if start is not None and end is not None and start >= end:
        raise InputError("--from must be before --to")
    return stored_reviews(settings, model, start, end)


def register(app: typer.Typer) -> None:
    app.command()(report)
