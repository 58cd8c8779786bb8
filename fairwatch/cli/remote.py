"""Calls to the running daemon that a config describes."""

from typing import Any
from urllib.parse import quote

import httpx

from fairwatch.common.errors import FairwatchError
from fairwatch.config.root import Config, split_address

_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def call_daemon(config: Config, method: str, model: str, path: str, body: dict[str, Any] | None = None) -> Any:
    host, port = split_address(config.listen)
    url = httpx.URL(
        scheme="http", host=_ANY_ADDRESS.get(host, host), port=port, path=f"/v1/models/{quote(model)}{path}"
    )
    try:
        reply = httpx.request(method, url, json=body, timeout=120, trust_env=False)
        answer = reply.json()
    except (httpx.HTTPError, ValueError) as error:
        raise FairwatchError(f"no daemon answers at {config.listen} ({error}); is `fairwatch run` running?") from None
    if reply.is_error:
        raise FairwatchError(answer["error"])
    return answer
