"""The process in which the daemon retrains or shadow-scores: an order on standard input, one JSON line back."""

import os
import sys
import traceback
from pathlib import Path
from typing import Any

import orjson

from fairwatch.common.errors import FairwatchError
from fairwatch.config.model import Model
from fairwatch.retrain.limits import confine
from fairwatch.retrain.shelf import Busy, HookFailed, Shelf


def main() -> None:
    order = orjson.loads(sys.stdin.buffer.read())
    model = Model.model_validate(order["model"])
    settings = model.retraining
    os.nice(settings.nice)
    confine(settings, _reply, order["parent"])
    state_dir, name = Path(order["state_dir"]), order["name"]
    try:
        task = _shadow if order["task"] == "shadow" else _retrain
        task(state_dir, name, model, Shelf.of(state_dir, name, settings))
    except FairwatchError as error:
        _reply({Busy: "skipped", HookFailed: "hook_failed"}.get(type(error), "refused"), str(error))
    except Exception as error:
        # An exception's message may quote a row, so only its type and place are told.
        place = traceback.extract_tb(error.__traceback__)[-1]
        _reply("crashed", f"{type(error).__name__} at {place.filename}:{place.lineno}; `fairwatch retrain` shows more")


def _retrain(state_dir: Path, name: str, model: Model, shelf: Shelf) -> None:
    from fairwatch.retrain.rows import stored_rows
    from fairwatch.retrain.run import retrain

    result = retrain(name, model, lambda: stored_rows(state_dir, name, model), shelf, lambda text: None)
    outcome = "chosen" if result["chosen"] else "none_chosen"
    _reply(outcome, result["reason"], version=result["version"], chosen=result["chosen"])


def _shadow(state_dir: Path, name: str, model: Model, shelf: Shelf) -> None:
    found = None
    # The imports take seconds, so they wait until there is a candidate to score.
    if (result := shelf.latest()) and (folder := shelf.chosen(result)):
        from fairwatch.retrain.shadow import shadow

        found = shadow(state_dir, name, model, result, folder)
    _reply("scored", "", shadow=found)


def _reply(outcome: str, message: str, **more: Any) -> None:
    print("\n" + orjson.dumps({"outcome": outcome, "message": message} | more).decode(), flush=True)


if __name__ == "__main__":
    main()
