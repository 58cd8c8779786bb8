"""What routes need from a request."""

from typing import Any

import orjson
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from fairwatch.daemon.daemon import Daemon
from fairwatch.daemon.keeper import Keeper

MAX_BODY_BYTES = 64 << 20


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


def daemon_of(request: Request) -> Daemon:
    daemon: Daemon = request.app.state.daemon
    return daemon


def keeper_of(request: Request) -> Keeper:
    name, keepers = request.path_params["name"], daemon_of(request).keepers
    if name not in keepers:
        raise HTTPException(404, f"there is no model {name!r}; the config has {', '.join(keepers)}")
    return keepers[name]


async def body_of(request: Request) -> bytes:
    too_large = HTTPException(
        413, f"a body may be {MAX_BODY_BYTES >> 20} MB at most; send the rows in several requests"
    )
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    parts, size = [], 0
    async for part in request.stream():
        parts.append(part)
        if (size := size + len(part)) > MAX_BODY_BYTES:
            raise too_large
    return b"".join(parts)
