"""Calls to the running daemon that a config describes."""

import ssl
from typing import Any
from urllib.parse import quote

import httpx

from fairwatch.common.errors import FairwatchError
from fairwatch.config.access import role_for, token_variable
from fairwatch.config.root import Config, split_address

_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def call_daemon(
    config: Config, method: str, model: str, path: str, body: dict[str, Any] | None = None, seconds: float = 120
) -> Any:
    host, port = split_address(config.listen)
    path = f"/v1/models/{quote(model)}{path}"
    url = httpx.URL(scheme=config.scheme, host=_ANY_ADDRESS.get(host, host), port=port, path=path)
    role = role_for(method, path)
    token = config.access.token(role) or (role == "read" and config.access.token("admin"))
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        reply = httpx.request(
            method, url, json=body, headers=headers, timeout=seconds, trust_env=False, verify=_trust(config)
        )
        answer = reply.json()
    except (httpx.HTTPError, ValueError, OSError) as error:
        raise FairwatchError(f"no daemon answers at {config.listen} ({error}); is `fairwatch run` running?") from None
    if reply.status_code == httpx.codes.UNAUTHORIZED:
        raise FairwatchError(f"the daemon needs its {role} token; set {token_variable(role)}")
    if reply.is_error:
        raise FairwatchError(answer["error"])
    return answer


def _trust(config: Config) -> ssl.SSLContext:
    """Trusts the config's own certificate and nothing else. It is reached by address, so its names do not apply."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if config.tls:
        context.load_verify_locations(config.tls.cert_file)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.check_hostname = False
    return context
