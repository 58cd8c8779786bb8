"""`access` and `tls`: who may reach the daemon, and how."""

import os
import re
from pathlib import Path
from typing import Literal

from fairwatch.common.errors import ConfigError
from fairwatch.config.base import ConfigPath, Section

Role = Literal["write", "read", "admin"]
_SHORTEST_TOKEN = 16
_WRITE_PATH = re.compile(r"/v1/models/[^/]+/(predictions|labels|events|shipments|reference)/?")


def role_for(method: str, path: str) -> Role:
    """Whatever is neither a read nor incoming rows is administration, so a new route is closed by default."""
    if method in ("GET", "HEAD"):
        return "read"
    return "write" if method == "POST" and _WRITE_PATH.fullmatch(path) else "admin"


def token_variable(role: Role) -> str:
    return f"FAIRWATCH_{role.upper()}_TOKEN"


def read_token(role: Role, path: Path | None, key: str) -> str | None:
    """From the file if the config's `key` names one, else from the environment."""
    try:
        token = (path.read_text("utf-8-sig") if path else os.environ.get(token_variable(role), "")).strip()
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"{key}: {path}: {getattr(error, 'strerror', 'not text')}") from None
    if (path or token) and not re.fullmatch(f"[!-~]{{{_SHORTEST_TOKEN},}}", token):
        raise ConfigError(
            f"{path or token_variable(role)}: a token needs at least {_SHORTEST_TOKEN} ASCII characters and no "
            "spaces; `openssl rand -hex 24` makes one"
        )
    return token or None


class Access(Section):
    write_token_file: ConfigPath | None = None
    read_token_file: ConfigPath | None = None
    admin_token_file: ConfigPath | None = None
    hosts: list[str] = []  # further names by which a daemon without tokens may be addressed

    def token_file(self, role: Role) -> Path | None:
        path: Path | None = getattr(self, f"{role}_token_file")
        return path

    def token(self, role: Role) -> str | None:
        return read_token(role, self.token_file(role), f"access.{role}_token_file")


class Tls(Section):
    cert_file: ConfigPath
    key_file: ConfigPath
