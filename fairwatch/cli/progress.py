"""A progress bar on standard error, when that is a terminal."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replay_progress(
    files: Sequence[Path],
) -> Iterator[tuple[Callable[[int], None] | None, Callable[[int, int], None] | None]]:
    """Callbacks for bytes read and for rows replayed."""
    if not sys.stderr.isatty():
        yield None, None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        reading = progress.add_task(
            "Reading", total=sum(path.stat().st_size for path in files if path.is_file()) or None
        )
        replaying = progress.add_task("Replaying", start=False, visible=False)

        def on_rows(done: int, total: int) -> None:
            progress.start_task(replaying)
            progress.update(replaying, completed=done, total=total, visible=True)

        yield lambda count: progress.advance(reading, count), on_rows
