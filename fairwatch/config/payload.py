"""`models.<name>.payload`: how to read a model server's requests and responses."""

from typing import Annotated

from pydantic import Field, field_validator

from fairwatch.config.base import LogValue, Section

DottedPath = Annotated[str, Field(min_length=1)]


class Payload(Section):
    names: list[str] = []
    features: DottedPath | None = None
    score: DottedPath | None = None
    decision: DottedPath | None = None
    classes: list[LogValue] = []
    id: DottedPath | None = None
    id_header: str | None = None
    components: list[str] = []

    @field_validator("names", "classes")
    @classmethod
    def _distinct(cls, names: list[str]) -> list[str]:
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{twice[0]!r} is listed twice")
        return names
