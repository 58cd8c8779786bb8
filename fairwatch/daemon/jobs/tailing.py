"""Feeds each model from its file sources."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from fairwatch.common.errors import InputError
from fairwatch.common.logs import log
from fairwatch.common.times import DAY, HOUR, now
from fairwatch.config.sources import Kind, Source
from fairwatch.daemon.keeper import EngineFailure
from fairwatch.daemon.submissions import Submission
from fairwatch.daemon.worker import Overloaded, Unavailable
from fairwatch.sources.files import Chunk, FileFollower
from fairwatch.store.documents import Documents

if TYPE_CHECKING:
    from fairwatch.daemon.daemon import Daemon

_POLL_SECONDS = 0.5
# A bookmark outlives its file by this long, in case the file comes back.
_BOOKMARK_LIFE = 30 * DAY


class Tail:
    """All of a model's file sources of one kind, so that globs which overlap or are edited read nothing twice."""

    def __init__(self, daemon: "Daemon", model: str, kind: Kind, patterns: list[Path]) -> None:
        self.daemon, self.model, self.kind = daemon, model, kind
        self._kind = f"bookmarks of {kind}"
        self._bookmarks = Documents(daemon.database, model, self._kind)
        stored = daemon.worker.call(self._bookmarks.all).result()
        self.follower = FileFollower(patterns, daemon.keepers[model].wanted, stored)
        self._pruned = 0

    def poll(self) -> None:
        known = dict(self.follower.errors)
        try:
            self.follower.poll(self._store)
            # No files at all may mean a volume that is not mounted.
            if now() - self._pruned > HOUR and any(self.follower.matched.values()) and not self.follower.errors:
                self.daemon.worker.call(self._prune).result()
        except (Overloaded, Unavailable, EngineFailure):
            return
        for path, cause in self.follower.errors.items():
            if known.get(path) != cause:
                log("cannot read file", logging.WARNING, model=self.model, file=path, cause=cause)

    def _store(self, chunk: Chunk) -> None:
        if self.daemon.stopping:
            raise Unavailable("fairwatch is shutting down")
        bookmark = {(self._kind, chunk.key): chunk.bookmark}
        rows = Submission(self.model, self.kind, chunk.batch, chunk.path.name, bookmark)
        try:
            self.daemon.worker.submit(rows).result()
        except EngineFailure as error:
            # Reported against its file, which then holds up no other.
            raise InputError(str(error)) from None

    def _prune(self) -> None:
        """Renews the bookmarks of the files that are there. After a long stop, nothing expires in the first turn."""
        with self.daemon.database.transaction():
            self._bookmarks.renew(self.follower.keys_in_use)
            if self._pruned:
                self._bookmarks.expire(now() - _BOOKMARK_LIFE)
        for key in self.follower.bookmarks.keys() - self._bookmarks.all().keys():
            del self.follower.bookmarks[key]
        self._pruned = now()


def start(daemon: "Daemon") -> list[Tail]:
    tails = [
        Tail(daemon, name, kind, patterns)
        for name, model in daemon.config.models.items()
        for kind in get_args(Kind)
        if (patterns := [source.file for source in model.sources if isinstance(source, Source) and source.kind == kind])
    ]
    for tail in tails:
        daemon.every(_POLL_SECONDS, tail.poll)
    return tails
