"""`fleet`: with `hub`, where a replica or a Spark stream ships its sums; without, how this daemon takes them."""

import socket
from typing import Self

from pydantic import ByteSize, Field, model_validator

from fairwatch.common.times import MINUTE, SECOND
from fairwatch.config.base import ConfigPath, Duration, Name, Section

_OF_HUB = {"whole_share", "silent_after"}


class Fleet(Section):
    hub: str | None = Field(None, pattern=r"^https?://[^\s/@?#]+(/[^\s?#]*)?$")
    name: Name | None = None
    token_file: ConfigPath | None = None
    ca_file: ConfigPath | None = None
    outbox: ByteSize = Field(ByteSize(10**9), ge=10**4)  # for each model
    ship_every: Duration = Field(SECOND, ge=SECOND // 10, le=10 * SECOND)
    whole_share: float = Field(0.1, gt=0, le=1)
    silent_after: Duration = Field(2 * MINUTE, ge=SECOND)

    @property
    def own_name(self) -> str:
        return self.name or socket.gethostname()

    @model_validator(mode="after")
    def _one_role(self) -> Self:
        given = self.model_fields_set
        if self.hub and (misplaced := given & _OF_HUB):
            raise ValueError(f"`{min(misplaced)}` holds for the whole fleet; set it in the hub's config")
        if not self.hub and (misplaced := given - _OF_HUB - {"hub"}):
            raise ValueError(f"`{min(misplaced)}` is a replica's setting, and needs `hub`")
        return self
