"""Saves state as JSON and arrays. Only classes marked `@stored` can be rebuilt, so loading runs no foreign code.

A blob is a CRC-32 of the rest, the length of the JSON, the JSON, and then each array's bytes.
"""

import dataclasses
import io
import json
import math
import struct
import zlib
from typing import Any, TypeVar, cast

import numpy as np
from pydantic import BaseModel

from fairwatch.common.errors import StateError

_CLASSES: dict[str, type] = {}
_CHECKSUM, _LENGTH = struct.Struct("<I"), struct.Struct("<Q")
_PLAIN = (str, int, float, type(None))
Class = TypeVar("Class", bound=type)


def stored(cls: Class) -> Class:
    """Admit a dataclass or config section. Its name and field names become part of the stored format."""
    if _CLASSES.setdefault(cls.__name__, cls) is not cls:
        raise TypeError(f"two stored classes are named {cls.__name__}")
    return cls


def dumps(state: Any) -> bytes:
    arrays = io.BytesIO()
    tree = json.dumps(_flatten(state, arrays)).encode()
    head = _LENGTH.pack(len(tree)) + tree
    checksum = zlib.crc32(arrays.getbuffer(), zlib.crc32(head))
    return b"".join([_CHECKSUM.pack(checksum), head, arrays.getbuffer()])


def check(blob: bytes) -> None:
    if len(blob) < _CHECKSUM.size + _LENGTH.size or (
        _CHECKSUM.unpack_from(blob)[0] != zlib.crc32(memoryview(blob)[_CHECKSUM.size :])
    ):
        raise StateError("saved data does not match its checksum")


def loads(blob: bytes) -> Any:
    check(blob)
    body = memoryview(blob)[_CHECKSUM.size :]
    end = _LENGTH.size + _LENGTH.unpack_from(body)[0]
    try:
        return _rebuild(json.loads(bytes(body[_LENGTH.size : end])), body[end:])
    except (KeyError, TypeError, ValueError) as error:
        raise StateError(f"saved data does not fit this version of fairwatch ({error!r})") from None


def _flatten(value: Any, arrays: io.BytesIO) -> Any:
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OV":
            raise TypeError("an array of objects or records cannot be stored")
        node = {"array": arrays.tell(), "type": value.dtype.str, "shape": value.shape}
        arrays.write(value.tobytes())
        return node
    if isinstance(value, bytes):
        return {"bytes": arrays.tell(), "size": arrays.write(value)}
    if isinstance(value, list):
        return [_flatten(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _flatten(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [[_flatten(key, arrays), _flatten(item, arrays)] for key, item in value.items()]}
    name = type(value).__name__
    if _CLASSES.get(name) is not type(value):
        raise TypeError(f"{name} is not marked @stored")
    if isinstance(value, BaseModel):
        return {"section": name, "values": value.model_dump(mode="json", exclude_unset=True)}
    fields = (field.name for field in dataclasses.fields(cast(Any, value)) if field.init)
    return {"class": name, "fields": {field: _flatten(getattr(value, field), arrays) for field in fields}}


def _rebuild(node: Any, arrays: memoryview) -> Any:
    match node:
        case list():
            return [_rebuild(item, arrays) for item in node]
        case {"array": offset, "type": dtype, "shape": shape}:
            return np.frombuffer(arrays, dtype, math.prod(shape), offset).reshape(shape).copy()
        case {"bytes": offset, "size": size}:
            return bytes(arrays[offset : offset + size])
        case {"tuple": items}:
            return tuple(_rebuild(items, arrays))
        case {"dict": pairs}:
            return dict(_rebuild(pairs, arrays))
        case {"section": name, "values": values}:
            return _CLASSES[name](**values)
        case {"class": name, "fields": fields}:
            return _CLASSES[name](**{field: _rebuild(item, arrays) for field, item in fields.items()})
    return node
