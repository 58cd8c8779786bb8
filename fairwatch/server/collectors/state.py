"""The state folder and the config."""

import shutil
from collections.abc import Iterator
from contextlib import suppress

from fairwatch.daemon.daemon import Daemon
from fairwatch.server.series import Family, family


def collect(daemon: Daemon) -> Iterator[Family]:
    meaning = "1 if the last reload failed, so that an earlier config is still running."
    yield family("config_reload_failed", meaning, [({}, int(daemon.reload_failed))])
    sizes = (
        ({"model": model, "kind": kind}, size)
        for model, keeper in daemon.keepers.items()
        for kind, size in keeper.disk_bytes.items()
    )
    yield family("stored_bytes", "Rows and join records on disk, as of the last checkpoint.", sizes)
    with suppress(OSError):
        free = shutil.disk_usage(daemon.database.folder).free
        yield family("disk_free_bytes", "Free space on the state folder's disk.", [({}, free)])
