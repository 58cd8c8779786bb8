"""`fairwatch retrain` and `fairwatch predict`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairwatch.cli.options import ConfigOption, LabelsOption, LogsArgument, ModelOption
from fairwatch.common.errors import InputError

if TYPE_CHECKING:
    from fairwatch.replay.inputs import OrderedRows


def retrain(
    config: ConfigOption,
    logs: LogsArgument = None,
    labels: LabelsOption = None,
    model: ModelOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: where the daemon writes.")] = None,
) -> None:
    """Search for a fairer model, on logs or else on the daemon's stored rows. Exits 0 even if none qualifies."""
    from fairwatch.config.load import load_config
    from fairwatch.retrain.limits import confine
    from fairwatch.retrain.shelf import Shelf

    whole = load_config(config)
    name, settings = whole.pick(model)
    if labels and not logs:
        raise InputError("--labels needs a LOG; stored rows have their labels already")
    section = settings.retraining
    if not logs:
        # Stored rows mean that a daemon shares this machine.
        os.nice(section.nice)
    confine(section, lambda outcome, why: _say(f"fairwatch: the retrain was stopped: {why}"))
    from fairwatch.decode.tally import Tally
    from fairwatch.render.frontier import print_frontier
    from fairwatch.render.words import problem_in_words
    from fairwatch.retrain import run
    from fairwatch.retrain.rows import logged_rows, stored_rows

    def read() -> "OrderedRows":
        tally = Tally()
        rows = (
            logged_rows(settings, logs, labels or [], tally) if logs else stored_rows(whole.state_dir, name, settings)
        )
        for problem in tally.describe_problems():
            _say(problem_in_words(problem))
        return rows

    shelf = Shelf(out) if out else Shelf.of(whole.state_dir, name, section)
    result = run.retrain(name, settings, read, shelf, _say)
    print_frontier(result)
    if folder := shelf.chosen(result):
        print(f"Model: {folder}")
    print(f"Card: {shelf.card}")


def predict(
    model_dir: Annotated[Path, typer.Argument(metavar="MODEL_DIR", help="A candidate's `path` in result.json.")],
    log: Annotated[Path, typer.Argument(metavar="LOG", help="Rows with the model's features.")],
    trust: Annotated[
        list[str] | None, typer.Option(metavar="TYPE", help="Also load this type; may be repeated.")
    ] = None,
) -> None:
    """Print a candidate's id,score,decision for each row, as CSV. Decision 1 is the positive one."""
    from threadpoolctl import threadpool_limits

    from fairwatch.retrain.artifact import load_model
    from fairwatch.retrain.predict import predictions

    candidate = load_model(model_dir, trust or [])
    with threadpool_limits(1):
        sys.stdout.write(predictions(candidate, log, _say).write_csv())


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def register(app: typer.Typer) -> None:
    app.command()(retrain)
    app.command()(predict)
