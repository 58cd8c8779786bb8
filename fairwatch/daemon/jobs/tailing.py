"""Feeds each model from its file sources."""

import logging
from typing import TYPE_CHECKING

from fairwatch.common.logs import log
from fairwatch.common.times import DAY, HOUR, now
from fairwatch.config.sources import Source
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
    def __init__(self, daemon: "Daemon", model: str, source: Source) -> None:
        self.daemon, self.model, self.source = daemon, model, source
        # Sources of one kind share their bookmarks, so that editing a glob reads nothing twice.
        self._kind = f"bookmarks of {source.kind}"
        self._bookmarks = Documents(daemon.database, model, self._kind)
        stored = daemon.worker.call(self._bookmarks.all).result()
        self.follower = FileFollower(source.file, daemon.keepers[model].wanted, stored)
        self._pruned = 0

    def poll(self) -> None:
        known = dict(self.follower.errors)
        try:
            self.follower.poll(self._store)
            # No files at all may mean a volume that is not mounted.
            if now() - self._pruned > HOUR and self.follower.matched and not self.follower.errors:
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
        rows = Submission(self.model, self.source.kind, chunk.batch, chunk.path.name, bookmark)
        self.daemon.worker.submit(rows).result()

    def _prune(self) -> None:
        """Each source renews the bookmarks of its own files. After a long stop, all get a turn before any expires."""
        with self.daemon.database.transaction():
            self._bookmarks.renew(self.follower.keys_in_use)
            if self._pruned:
                self._bookmarks.expire(now() - _BOOKMARK_LIFE)
        for key in self.follower.bookmarks.keys() - self._bookmarks.all().keys():
            del self.follower.bookmarks[key]
        self._pruned = now()


def start(daemon: "Daemon") -> list[Tail]:
    tails = [
        Tail(daemon, name, source)
        for name, model in daemon.config.models.items()
        for source in model.sources
        if isinstance(source, Source)
    ]
    for tail in tails:
        daemon.every(_POLL_SECONDS, tail.poll)
    return tails
