"""Feeds each model from its file sources."""

import logging
from typing import TYPE_CHECKING

from fairwatch.common.errors import InputError
from fairwatch.common.logs import log
from fairwatch.config.sources import Source
from fairwatch.daemon.submissions import Submission
from fairwatch.daemon.worker import Overloaded, Unavailable
from fairwatch.sources.files import FileFollower
from fairwatch.store.documents import Documents

if TYPE_CHECKING:
    from fairwatch.daemon.daemon import Daemon

_POLL_SECONDS = 0.5


class Tail:
    def __init__(self, daemon: "Daemon", model: str, source: Source) -> None:
        self.daemon, self.model, self.source = daemon, model, source
        self._kind = f"bookmarks of {source.kind}"
        bookmarks = daemon.worker.call(Documents(daemon.database, model, self._kind).all).result()
        self.follower = FileFollower(source.file, daemon.keepers[model].wanted, bookmarks)

    def poll(self) -> None:
        known = dict(self.follower.errors)
        try:
            for chunk in self.follower.poll():
                bookmark = {(self._kind, chunk.key): chunk.bookmark}
                self.daemon.worker.submit(
                    Submission(self.model, self.source.kind, chunk.batch, chunk.path.name, bookmark)
                ).result()
                if self.daemon.stopping:
                    return
        except (Overloaded, Unavailable):
            return
        except InputError as error:
            self.follower.errors[chunk.path] = str(error)
        for path, cause in self.follower.errors.items():
            if known.get(path) != cause:
                log("cannot read file", logging.WARNING, model=self.model, file=path, cause=cause)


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
