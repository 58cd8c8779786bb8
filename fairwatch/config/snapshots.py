"""`models.<name>.snapshots`: when causes are worked out, and how long they are kept."""

from pydantic import Field

from fairwatch.common.times import DAY, SECOND
from fairwatch.config.base import Duration, Section


class Snapshots(Section):
    every: Duration | None = Field(DAY, ge=SECOND)
    keep: Duration = Field(400 * DAY, gt=0)
    rows: int = Field(4000, ge=500, le=50_000)
