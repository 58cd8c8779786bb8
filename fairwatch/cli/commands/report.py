"""`fairwatch report`."""

import sys
from typing import Annotated, Literal

import typer

from fairwatch.cli.options import ConfigOption, LabelsOption, LogsArgument, ModelOption
from fairwatch.cli.progress import replay_progress
from fairwatch.common.errors import InputError


def report(
    config: ConfigOption,
    logs: LogsArgument = None,
    labels: LabelsOption = None,
    model: ModelOption = None,
    output: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
) -> None:
    """Replay logs in event time, and print their gaps and alerts."""
    import orjson

    from fairwatch.config.load import load_config
    from fairwatch.replay.run import replay

    name, settings = load_config(config).pick(model)
    if not logs:
        raise InputError("name at least one log")
    with replay_progress([*logs, *(labels or [])]) as (on_bytes, on_rows):
        reports = {name: replay(name, settings, logs, labels or [], on_bytes, on_rows).report()}
    for problem in reports[name]["problems"]:
        print(
            f"{'rejected' if problem['rejected'] else 'kept'} {problem['rows']:,} rows, first at {problem['first']}",
            file=sys.stderr,
        )
    if output == "json":
        sys.stdout.buffer.write(
            orjson.dumps({"models": reports}, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
        )
    else:
        from fairwatch.render.table import print_reports

        print_reports(reports)


def register(app: typer.Typer) -> None:
    app.command()(report)
