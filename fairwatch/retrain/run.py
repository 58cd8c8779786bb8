"""A whole retrain: search, publish, and call the hook."""

import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from threadpoolctl import threadpool_limits

from fairwatch.config.model import Model
from fairwatch.replay.inputs import OrderedRows
from fairwatch.retrain.artifact import save_model
from fairwatch.retrain.card import model_card
from fairwatch.retrain.search import search
from fairwatch.retrain.shelf import HookFailed, Shelf

_HOOK_SECONDS = 300


def retrain(
    name: str, model: Model, read: Callable[[], OrderedRows], shelf: Shelf, say: Callable[[str], object]
) -> dict[str, Any]:
    settings = model.retraining
    with shelf.claimed(), threadpool_limits(1):
        found = search(name, model, read(), say)
        version, draft = shelf.begin()
        result: dict[str, Any] = {"version": version} | found.result
        say(f"saving {len(found.models)} candidates")
        about = {key: result[key] for key in ("model", "version", "attribute", "metric", "scope", "notices")}
        for candidate in result["candidates"]:
            save_model(draft / candidate["name"], found.models[candidate["name"]], about | candidate)
        result = shelf.publish(version, draft, result, model_card(result), settings.keep)
        if settings.hook and result["chosen"]:
            _call_hook(settings.hook, shelf, result)
    return result


def _call_hook(command: list[str], shelf: Shelf, result: dict[str, Any]) -> None:
    shelf = Shelf(shelf.folder.absolute())
    # The daemon's own tokens are not the hook's business.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("FAIRWATCH_")} | {
        "FAIRWATCH_MODEL": result["model"],
        "FAIRWATCH_VERSION": result["version"],
        "FAIRWATCH_RESULT": str(shelf.result),
        "FAIRWATCH_MODEL_DIR": str(shelf.chosen(result)),
    }
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=sys.stderr, timeout=_HOOK_SECONDS
        )
        problem = f"exited with {done.returncode}" if done.returncode else None
    except subprocess.TimeoutExpired:
        problem = f"took more than {_HOOK_SECONDS} s"
    except OSError as error:
        problem = f"could not start: {error.strerror}"
    if problem:
        raise HookFailed(f"{result['chosen']} was published in {shelf.folder}, but the hook {command[0]} {problem}")
