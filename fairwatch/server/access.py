"""Decides whether a request may go on. Every route is behind this, so none has access code of its own."""

import base64
import hmac
import ipaddress
from dataclasses import dataclass
from functools import lru_cache
from typing import get_args
from urllib.parse import urlsplit

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.types import Scope

from fairwatch.common.errors import ConfigError
from fairwatch.config.access import Role, role_for, token_variable
from fairwatch.config.root import Config, split_address

_ROLES: tuple[Role, ...] = get_args(Role)
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="fairwatch"'}


@dataclass(frozen=True)
class Guard:
    tokens: dict[Role, bytes]  # all three, or none
    hosts: frozenset[str]
    public_host: str | None

    @classmethod
    def of(cls, config: Config) -> "Guard":
        access = config.access
        tokens = {role: token.encode() for role in _ROLES if (token := access.token(role))}
        exposed = not _is_loopback(split_address(config.listen)[0])
        missing = [role for role in _ROLES if role not in tokens]
        if missing and (exposed or any(map(access.token_file, _ROLES))):
            raise ConfigError(
                f"{f'listening on {config.listen}' if exposed else '`access`'} needs three tokens: set "
                f"{', '.join(map(token_variable, missing))}, or "
                f"{', '.join(f'access.{role}_token_file' for role in missing)}. `openssl rand -hex 24` makes one"
            )
        if not missing and len(set(tokens.values())) < len(tokens):
            raise ConfigError("the write, read and admin tokens must differ from each other")
        public = urlsplit(config.public_url or "")
        hosts = {"localhost", public.hostname or "localhost", *map(str.lower, access.hosts)}
        return cls({} if missing else tokens, frozenset(hosts), public.netloc.lower() or None)

    def check(self, scope: Scope) -> None:
        """Raises the refusal, if there is one."""
        headers: dict[bytes, bytes] = dict(scope["headers"])
        role, host = role_for(scope["method"], scope["path"]), headers.get(b"host", b"").decode("latin-1").lower()
        if role != "read" and self._from_another_site(headers, host):
            raise HTTPException(403, "a web page on another origin cannot post to fairwatch")
        if self.tokens:
            self._require(role, _presented(scope, headers))
        elif (name := _name_in(host)) and name not in self.hosts:
            # A page can point a name of its own at 127.0.0.1, and would then count as the same origin.
            raise HTTPException(403, "unknown Host; use localhost or an address, or list the name in `access.hosts`")

    def _from_another_site(self, headers: dict[bytes, bytes], host: str) -> bool:
        if site := headers.get(b"sec-fetch-site"):
            return site not in (b"same-origin", b"none")
        origin = headers.get(b"origin")
        return origin is not None and origin.decode("latin-1").lower().split("://")[-1] not in (host, self.public_host)

    def _require(self, role: Role, token: bytes) -> None:
        held = [own for own, secret in self.tokens.items() if hmac.compare_digest(token, secret)]
        if not held:
            raise HTTPException(401, f"send the {role} token as `Authorization: Bearer TOKEN`", _CHALLENGE)
        if role not in held and (role, held) != ("read", ["admin"]):
            raise HTTPException(403, f"this needs the {role} token, not the {held[0]} token")


def _presented(scope: Scope, headers: dict[bytes, bytes]) -> bytes:
    # KServe's logger cannot send a header of its own. URLs get logged, so no other route reads a token from one.
    is_event = scope["method"] == "POST" and scope["path"].endswith("/events")
    if is_event and (token := QueryParams(scope["query_string"]).get("token")):
        return token.encode()
    kind, _, value = headers.get(b"authorization", b"").partition(b" ")
    if kind.lower() == b"basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip() if kind.lower() == b"bearer" else b""


@lru_cache(64)
def _name_in(host: str) -> str | None:
    """The DNS name in a Host header; None for an address."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0].removesuffix(".")
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name
    return None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
