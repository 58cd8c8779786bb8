"""What routes need from a request."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from fairwatch.common.errors import InputError
from fairwatch.daemon.daemon import Daemon
from fairwatch.daemon.keeper import Keeper
from fairwatch.daemon.worker import MAX_QUEUED_BYTES, Overloaded
from fairwatch.decode.limits import TooLargeError

MAX_BODY_BYTES = 64 << 20
_BODY_SECONDS = 120
# Stalled uploads must not shut out small requests.
_ALWAYS_READ_BYTES = 32 << 10
# A body this small holds no memory to speak of, and a deadline and accounting would add much to its request's cost.
_SMALL_BYTES = 16 << 10
Result = TypeVar("Result")
Body = TypeVar("Body", bound=BaseModel)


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


def stated_length(request: Request) -> int:
    return int(dict(request.scope["headers"]).get(b"content-length", 0))


async def body_of(request: Request) -> bytes:
    """Bodies being read share the queue's memory limit, and each has a deadline, so that none holds its share long."""
    stated = stated_length(request)
    if 0 < stated <= _SMALL_BYTES:
        return await _small_body(request)
    _refuse_past_limit(stated)
    state, worker = request.app.state, daemon_of(request).worker
    parts, size = [], 0
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for part in request.stream():
                parts.append(part)
                size += len(part)
                state.bytes_being_read += len(part)
                _refuse_past_limit(size)
                if size > _ALWAYS_READ_BYTES and state.bytes_being_read + worker.queued_bytes > MAX_QUEUED_BYTES:
                    raise Overloaded("too many bodies are arriving at once; send this one again shortly")
    except TimeoutError:
        raise HTTPException(408, f"a body must arrive within {_BODY_SECONDS} seconds") from None
    finally:
        state.bytes_being_read -= size
    return b"".join(parts)


async def outcome(future: Future[Result]) -> Result:
    """Of work on another thread. It is cheaper than `asyncio.wrap_future`, and a hang-up cancels nothing."""
    done, loop = asyncio.Event(), asyncio.get_running_loop()
    future.add_done_callback(lambda _: loop.call_soon_threadsafe(done.set))
    await done.wait()
    return future.result()


async def on_worker(request: Request, function: Callable[[], Result]) -> Result:
    return await outcome(daemon_of(request).worker.call(function))


async def _small_body(request: Request) -> bytes:
    message = await request.receive()
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    body: bytes = message["body"]
    return body + await request.body() if message["more_body"] else body


def _refuse_past_limit(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLargeError(f"a body may be {MAX_BODY_BYTES >> 20} MB at most; send the rows in several requests")


async def parsed(request: Request, shape: type[Body]) -> Body:
    try:
        return shape.model_validate_json(await body_of(request))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{problem['loc'][0] if problem['loc'] else 'body'}: {problem['msg'].removeprefix('Value error, ')}"
        ) from None
