"""`fairwatch proxy`."""

import os
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, urlsplit

import typer

from fairwatch.common.errors import ConfigError


def proxy(
    upstream: Annotated[str, typer.Option(help="The model server, as HOST:PORT or http://HOST:PORT.")],
    model: Annotated[str, typer.Option(help="The model's name in the daemon's config.")],
    listen: Annotated[str, typer.Option(help="Where callers connect.")] = "127.0.0.1:9748",
    daemon: Annotated[str, typer.Option(help="The daemon's URL.")] = "http://127.0.0.1:9747",
    path: Annotated[
        list[str] | None, typer.Option(help="Copy only POSTs whose path matches this glob; may be repeated.")
    ] = None,
    token_file: Annotated[
        Path | None, typer.Option(help="Holds the daemon's write token. Default: $FAIRWATCH_WRITE_TOKEN.")
    ] = None,
    buffer_mb: Annotated[int, typer.Option(min=1, help="Calls to hold while the daemon is away.")] = 64,
) -> None:
    """Pass traffic to a model server unchanged, and copy its calls to the daemon."""
    import httpx

    from fairwatch.common.logs import start_logging
    from fairwatch.proxy.run import run_proxy
    from fairwatch.proxy.sender import Sender

    addresses = _address("--listen", listen), _address("--upstream", upstream)
    if addresses[0] == addresses[1]:
        raise ConfigError("--listen and --upstream are the same address")
    try:
        url = httpx.URL(f"{daemon.rstrip('/')}/v1/models/{quote(model, safe='')}/events")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ConfigError("--daemon: expected a URL, such as http://127.0.0.1:9747")
    sender = Sender(url, _token(token_file), buffer_mb << 20)
    start_logging()
    run_proxy(*addresses, path or [], sender)


def _address(option: str, text: str) -> tuple[str, int]:
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        port = 80 if parts.port is None and parts.scheme else parts.port
        if parts.scheme in ("", "http") and parts.hostname and port is not None and parts.path in ("", "/"):
            return parts.hostname, port
    except ValueError:
        pass
    raise ConfigError(f"{option}: expected HOST:PORT or http://HOST:PORT; the proxy passes paths on and speaks no TLS")


def _token(file: Path | None) -> str | None:
    try:
        token = (file.read_text(errors="replace") if file else os.environ.get("FAIRWATCH_WRITE_TOKEN", "")).strip()
    except OSError as error:
        raise ConfigError(f"--token-file: {file}: {error.strerror}") from None
    if not (token.isascii() and token.isprintable()):
        raise ConfigError("the write token must be one line of ASCII")
    return token or None


def register(app: typer.Typer) -> None:
    app.command()(proxy)
