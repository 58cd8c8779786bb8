"""`models.<name>.snapshots`: when causes are worked out, and how long they are kept."""

from fairwatch.config.base import Section


class Snapshots(Section):
    pass
