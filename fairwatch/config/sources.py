"""`models.<name>.sources`: where the daemon pulls rows from."""

from typing import Literal

from fairwatch.config.base import ConfigPath, Section

Kind = Literal["predictions", "labels"]


class Source(Section):
    file: ConfigPath
    kind: Kind = "predictions"


AnySource = Source
