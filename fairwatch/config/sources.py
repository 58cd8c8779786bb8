"""`models.<name>.sources`: where the daemon pulls rows from."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from fairwatch.config.base import ConfigPath, Section

Kind = Literal["predictions", "labels"]

_SECRET = re.compile(r"(password|passphrase|secret|key\.pem|oauthbearer\.config|jaas\.config)$")
# Client settings that fairwatch makes itself, with the key to use in their place if there is one.
_TAKEN = {
    "bootstrap.servers": "brokers",
    "metadata.broker.list": "brokers",
    "group.id": "group",
    "auto.offset.reset": "start",
    "enable.auto.commit": None,
    "auto.commit.enable": None,
    "enable.partition.eof": None,
    "group.protocol": None,
    "partition.assignment.strategy": None,
    "statistics.interval.ms": None,
}


class Source(Section):
    file: ConfigPath
    kind: Kind = "predictions"


def _joined(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list) else value


class Kafka(Section):
    """The config is saved with the state, so it names where each secret is and never holds one."""

    brokers: Annotated[str, BeforeValidator(_joined)] = Field(min_length=1)
    topic: str
    group: str | None = Field(None, min_length=1)
    start: Literal["earliest", "latest"] = "earliest"
    settings: dict[str, Any] = {}
    settings_from_env: dict[str, str] = {}
    settings_from_files: dict[str, ConfigPath] = {}

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", self.topic):
            raise ValueError("`topic` must be one topic's name: letters, digits, dots, hyphens and underscores")
        for key in (*self.settings, *self.settings_from_env, *self.settings_from_files):
            if key in _TAKEN:
                raise ValueError(f"fairwatch sets {key!r} itself" + (f"; use `{_TAKEN[key]}`" if _TAKEN[key] else ""))
        for key, value in self.settings.items():
            if _SECRET.search(key):
                raise ValueError(
                    f"{key!r} is a secret, and `settings` is saved with the state; name an environment variable under "
                    "`settings_from_env`, or a file under `settings_from_files`"
                )
            if not isinstance(value, str | int | float):
                raise ValueError(f"the setting {key!r} must be text, a number, true or false")
        return self


class KafkaSource(Section):
    kafka: Kafka
    kind: Kind = "predictions"


def _by_key(value: Any, info: ValidationInfo) -> Any:
    """A union would report the faults of every kind of source, where only one was meant."""
    if isinstance(value, Source | KafkaSource):
        return value
    if not isinstance(value, dict) or ("file" in value) == ("kafka" in value):
        raise ValueError("a source is either `file: GLOB` or `kafka: {brokers: HOST:PORT, topic: NAME}`")
    return (Source if "file" in value else KafkaSource).model_validate(value, context=info.context)


AnySource = Annotated[Source | KafkaSource, BeforeValidator(_by_key)]
