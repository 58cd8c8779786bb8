"""One request to the daemon, and what its reply means."""

from dataclasses import dataclass
from functools import partial
from typing import Literal
from urllib.parse import quote, unquote, urlsplit

import orjson

Kind = Literal["predictions", "labels"]
_LONGEST_REPLY = 1 << 16


@dataclass
class Reply:
    """`busy` passes with time. `failed` may or may not: the rows themselves could be the cause."""

    outcome: Literal["answered", "refused", "busy", "failed"]
    cause: str = ""
    rejected: int = 0


class Endpoint:
    def __init__(self, url: str, model: str, token: str | None, ca_file: str | None, timeout: float) -> None:
        # These are half of the client's import time. The sender thread must not import them: a fork could cut in.
        import http.client
        import ssl

        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("the URL must be like http://127.0.0.1:9747")
        token = (unquote(parts.password or "") or token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be printable ASCII")
        self._connection: partial[http.client.HTTPConnection]
        if parts.scheme == "https":
            context = ssl.create_default_context(cafile=ca_file)
            self._connection = partial(http.client.HTTPSConnection, parts.hostname, parts.port or 443, context=context)
        else:
            self._connection = partial(http.client.HTTPConnection, parts.hostname, parts.port or 80)
        self._timeout, self._passing_errors = timeout, (OSError, http.client.HTTPException)
        self._path = f"{parts.path.rstrip('/')}/v1/models/{quote(model, safe='')}"
        self._headers = {"Content-Type": "application/x-ndjson"} | (
            {"Authorization": f"Bearer {token}"} if token else {}
        )

    def post(self, kind: Kind, body: bytes) -> Reply:
        """On a connection of its own: requests are rare, and a kept one would go stale, or be shared by a fork."""
        connection = self._connection(timeout=self._timeout)
        try:
            connection.request("POST", f"{self._path}/{kind}", body, self._headers)
            response = connection.getresponse()
            return _understood(response.status, response.read(_LONGEST_REPLY))
        except self._passing_errors as error:
            return Reply("busy", f"{type(error).__name__}: {error}")
        finally:
            connection.close()


def _understood(status: int, body: bytes) -> Reply:
    try:
        receipt = dict(orjson.loads(body))
    except (ValueError, TypeError):
        receipt = {}
    if status in (200, 400) and "rejected" in receipt:
        return Reply("answered", "; ".join(item["message"] for item in receipt["problems"]), receipt["rejected"])
    cause = f"HTTP {status}: {receipt.get('error', 'the reply is not a receipt from fairwatch')}"
    if status in (408, 429, 502, 503, 504):
        return Reply("busy", cause)
    # A success with no receipt was cut short, or came from some other server.
    return Reply("failed" if status >= 500 or status == 200 else "refused", cause)
