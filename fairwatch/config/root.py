"""The top level of the config file."""

from pathlib import Path

from pydantic import Field, field_validator

from fairwatch.common.errors import ConfigError
from fairwatch.config.access import Access, Tls
from fairwatch.config.alerts import Baseline
from fairwatch.config.base import ConfigPath, Name, Section
from fairwatch.config.fleet import Fleet
from fairwatch.config.model import Model
from fairwatch.config.notify import Notify
from fairwatch.config.snapshots import Snapshots


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"{address!r} is not HOST:PORT, such as 127.0.0.1:9747")
    return host.strip("[]"), int(port)


class Config(Section):
    listen: str = "127.0.0.1:9747"
    state_dir: ConfigPath = Field(Path("state"), validate_default=True)
    public_url: str | None = Field(None, pattern=r"^https?://\S+$")
    access: Access = Access()
    tls: Tls | None = None
    notify: Notify = Notify()
    fleet: Fleet = Fleet()
    models: dict[Name, Model] = Field(min_length=1)

    @field_validator("listen")
    @classmethod
    def _address(cls, listen: str) -> str:
        split_address(listen)
        return listen

    @property
    def scheme(self) -> str:
        return "https" if self.tls else "http"

    @property
    def base_url(self) -> str:
        """Where people reach the daemon, for links in alerts."""
        return (self.public_url or f"{self.scheme}://{self.listen}").rstrip("/")

    def as_replica(self) -> "Config":
        """Without what only the hub does, so that the two can share the rest of a config."""
        idle = {"retrain": None, "snapshots": Snapshots(every=None), "baseline": Baseline()}
        models = {name: model.model_copy(update=idle) for name, model in self.models.items()}
        return self.model_copy(update={"notify": Notify(), "models": models})

    def pick(self, name: str | None) -> tuple[str, Model]:
        """The named model, or the only one."""
        names = ", ".join(self.models)
        if name is None and len(self.models) > 1:
            raise ConfigError(f"the config has several models ({names}); choose one with --model")
        name = name or next(iter(self.models))
        if name not in self.models:
            raise ConfigError(f"the config has no model {name!r}; it has {names}")
        return name, self.models[name]
