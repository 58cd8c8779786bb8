"""`notify`: where alerts are sent when there is no Prometheus, and what they link to."""

import os
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from fairwatch.common.errors import ConfigError
from fairwatch.common.times import MINUTE, SECOND
from fairwatch.config.base import ConfigPath, Duration, Name, Section


def _http_url(url: str) -> str:
    """The message never quotes the URL, which may be a secret."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in url or not url.isprintable():
        raise ValueError("expected one URL that starts with http:// or https://")
    return url


class Receiver(Section):
    url: SecretStr | None = None
    url_file: ConfigPath | None = None
    url_env: str | None = None

    @model_validator(mode="after")
    def _one_url(self) -> Self:
        if [self.url, self.url_file, self.url_env].count(None) != 2:
            raise ValueError("give exactly one of `url`, `url_file` and `url_env`")
        if self.url is not None:
            _http_url(self.url.get_secret_value())
        return self

    def read_url(self) -> str:
        """Not done on loading, so that commands which send nothing need no secrets."""
        if self.url is not None:
            return self.url.get_secret_value()
        origin = self.url_file or f"the environment variable {self.url_env}"
        try:
            text = self.url_file.read_text(errors="replace") if self.url_file else os.environ[str(self.url_env)]
            return _http_url(text.strip())
        except KeyError:
            raise ConfigError(f"notify: {origin} is not set") from None
        except OSError as error:
            raise ConfigError(f"notify: {origin}: {error.strerror}") from None
        except ValueError as error:
            raise ConfigError(f"notify: {origin}: {error}") from None


class Webhook(Receiver):
    warnings: bool = False


class Notify(Section):
    webhooks: dict[Name, Webhook] = {}
    alertmanagers: dict[Name, Receiver] = {}
    snapshot_wait: Duration = Field(10 * SECOND, le=5 * MINUTE)
    runbook_url: Annotated[str, AfterValidator(_http_url)] | None = None

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        if twice := self.webhooks.keys() & self.alertmanagers.keys():
            raise ValueError(f"two receivers are named {min(twice)!r}")
        return self
