"""`fairwatch backup`, `fairwatch restore` and `fairwatch erase`."""

from pathlib import Path
from typing import Annotated

import typer

from fairwatch.cli.options import ConfigOption, ModelOption
from fairwatch.common.errors import InputError

_ERASE_SECONDS = 24 * 3600


def backup(config: ConfigOption, folder: Annotated[Path, typer.Argument(help="A new folder.")]) -> None:
    """Copy the daemon's state, also while it runs."""
    from fairwatch.config.load import load_config
    from fairwatch.store.backup import copy_state

    print(f"Backed up {copy_state(load_config(config).state_dir, folder) / 1e6:,.1f} MB to {folder}.")


def restore(config: ConfigOption, folder: Annotated[Path, typer.Argument(help="Made by `fairwatch backup`.")]) -> None:
    """Fill the config's empty state folder from a backup."""
    from fairwatch.config.load import load_config
    from fairwatch.store.backup import copy_state

    state = load_config(config).state_dir
    print(f"Restored {copy_state(folder, state) / 1e6:,.1f} MB to {state}.")


def erase(
    config: ConfigOption,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID...")] = None,
    ids_file: Annotated[Path | None, typer.Option(help="A file with one id a line.")] = None,
    model: ModelOption = None,
    reason: Annotated[str, typer.Option(help="Why; it is kept for the record, so put no id in it.")] = "",
    removed_model: Annotated[
        str | None, typer.Option(help="Instead, all that is stored for a model that has left the config.")
    ] = None,
) -> None:
    """Erase rows by id from the running daemon's state."""
    from fairwatch.cli.remote import call_daemon
    from fairwatch.config.load import load_config

    settings, wanted = load_config(config), [*(ids or []), *(_lines(ids_file) if ids_file else [])]
    if bool(wanted) == bool(removed_model):
        raise InputError("give ids, or --ids-file, or else --removed-model")
    if removed_model:
        answer = call_daemon(settings, "DELETE", removed_model, "")
        print(f"Erased the state of {removed_model}.")
    else:
        body = {"ids": wanted, "reason": reason}
        answer = call_daemon(settings, "POST", settings.pick(model)[0], "/erase", body, _ERASE_SECONDS)
        print(f"Erased {answer['rows']:,} stored rows for {len(wanted):,} ids.")
    if not answer["off_disk"]:
        print("A backup, report or retrain is reading the old files; they leave the disk when it ends.")


def _lines(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', 'not UTF-8 text')}") from None


def register(app: typer.Typer) -> None:
    for command in (backup, restore, erase):
        app.command()(command)
