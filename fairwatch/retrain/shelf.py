"""The output folder: `result.json` and `card.html` of the latest run, and each kept run under `versions/`."""

import fcntl
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from fairwatch.common.errors import FairwatchError
from fairwatch.common.times import SECOND, format_instant, now
from fairwatch.config.retrain import Retrain

_VERSION = re.compile(r"\d{8}T\d{6}Z")


class Busy(FairwatchError):
    """Another retrain holds the folder."""


class HookFailed(FairwatchError):
    """The result stands, but whoever should have heard of it may not have."""


@dataclass
class Shelf:
    folder: Path
    state_dir: Path | None = None  # if the folder is in it, and so must be private

    @classmethod
    def of(cls, state_dir: Path, name: str, settings: Retrain) -> "Shelf":
        return cls(settings.out) if settings.out else cls(state_dir / "retrain" / name, state_dir)

    @property
    def card(self) -> Path:
        return self.folder / "card.html"

    @property
    def result(self) -> Path:
        return self.folder / "result.json"

    def latest(self) -> dict[str, Any] | None:
        return orjson.loads(self.result.read_bytes()) if self.result.exists() else None

    def chosen(self, result: dict[str, Any]) -> Path | None:
        return next(
            (self.folder / each["path"] for each in result["candidates"] if each["name"] == result["chosen"]), None
        )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        try:
            for private in (self.state_dir, self.folder.parent) if self.state_dir else ():
                private.mkdir(0o700, parents=True, exist_ok=True)
            (self.folder / "versions").mkdir(parents=True, exist_ok=True)
            with (self.folder / ".lock").open("ab") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise Busy(f"{self.folder}: another retrain is writing here") from None
                yield
        except OSError as error:
            raise FairwatchError(f"{error.filename or self.folder}: {error.strerror}") from None

    def begin(self) -> tuple[str, Path]:
        """A new version's name, and an empty folder to build it in. What a crash left there is removed."""
        draft, moment = self.folder / "versions" / ".draft", now()
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        while (self.folder / "versions" / (version := re.sub("[-:]", "", format_instant(moment)))).exists():
            moment += SECOND
        return version, draft

    def publish(self, version: str, draft: Path, result: dict[str, Any], card: str, keep: int) -> dict[str, Any]:
        """Readers see the old run or the new one, whole. Returns the result, with paths from the top folder."""
        _write(draft, result, card, "")
        draft.rename(draft.with_name(version))
        published = _write(self.folder, result, card, f"versions/{version}/")
        others = [path for path in draft.parent.iterdir() if _VERSION.fullmatch(path.name) and path.name != version]
        for old in sorted(others, reverse=True)[keep - 1 :]:
            shutil.rmtree(old)
        return published


def _write(folder: Path, result: dict[str, Any], card: str, prefix: str) -> dict[str, Any]:
    result = result | {"candidates": [each | {"path": prefix + each["name"]} for each in result["candidates"]]}
    files = {"card.html": card.encode(), "result.json": orjson.dumps(result, option=orjson.OPT_INDENT_2)}
    for name, content in files.items():
        partial = folder / f".{name}.partial"
        partial.write_bytes(content)
        partial.replace(folder / name)
    return result
