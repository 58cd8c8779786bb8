"""When a model's monitor is due to be settled, and to be saved."""

import time
from dataclasses import dataclass

from fairwatch.common.times import SECOND

# These bound the journal that a restart has to replay.
_CHECKPOINT_ROWS, _CHECKPOINT_ENTRIES = 500_000, 500
_PAUSE, _LONGEST_UNSETTLED_SECONDS, _RETRY_SECONDS = SECOND, 30.0, 5.0


@dataclass
class Dues:
    unsettled_since: float | None = None
    unsaved_rows: int = 0
    # A start has replayed the journal. If it were not saved, each crash would make the next start slower.
    unsaved_entries: int = _CHECKPOINT_ENTRIES
    checkpoint_after: float = 0.0

    def note_change(self, rows: int) -> None:
        self.unsettled_since = self.unsettled_since or time.monotonic()
        self.unsaved_rows += rows
        self.unsaved_entries += 1

    def settling(self, idle: int) -> bool:
        """Once input pauses, and now and then if it never does."""
        since = self.unsettled_since
        return since is not None and (idle > _PAUSE or time.monotonic() - since > _LONGEST_UNSETTLED_SECONDS)

    def checkpoint(self) -> bool:
        long = self.unsaved_rows >= _CHECKPOINT_ROWS or self.unsaved_entries >= _CHECKPOINT_ENTRIES
        return long and time.monotonic() >= self.checkpoint_after

    def note_saving(self) -> None:
        """If it fails, the next try waits."""
        self.checkpoint_after = time.monotonic() + _RETRY_SECONDS

    def note_saved(self) -> None:
        self.unsaved_rows, self.unsaved_entries, self.checkpoint_after = 0, 0, 0.0
