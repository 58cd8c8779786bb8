"""Saves state as JSON and arrays. Only classes marked `@stored` can be rebuilt, so loading runs no foreign code."""

import dataclasses
import io
import json
from typing import Any, TypeVar, cast

import numpy as np
from pydantic import BaseModel

from fairwatch.common.arrays import Array

_CLASSES: dict[str, type] = {}
Class = TypeVar("Class", bound=type)


def stored(cls: Class) -> Class:
    """Admit a dataclass or config section. Its name and field names become part of the stored format."""
    if _CLASSES.setdefault(cls.__name__, cls) is not cls:
        raise TypeError(f"two stored classes are named {cls.__name__}")
    return cls


def dumps(state: Any) -> bytes:
    arrays: list[Array] = []
    tree = json.dumps(_flatten(state, arrays)).encode()
    out = io.BytesIO()
    for array in (np.frombuffer(tree, np.uint8), *arrays):
        np.save(out, array, allow_pickle=False)
    return out.getvalue()


def loads(blob: bytes) -> Any:
    source, arrays = io.BytesIO(blob), []
    while source.tell() < len(blob):
        arrays.append(np.load(source, allow_pickle=False))
    return _rebuild(json.loads(arrays[0].tobytes()), arrays[1:])


def _flatten(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, list):
        return [_flatten(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _flatten(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [_flatten([key, item], arrays) for key, item in value.items()]}
    name = type(value).__name__
    if _CLASSES.get(name) is not type(value):
        raise TypeError(f"{name} is not marked @stored")
    if isinstance(value, BaseModel):
        return {"section": name, "values": value.model_dump(mode="json", exclude_unset=True)}
    fields = (field.name for field in dataclasses.fields(cast(Any, value)) if field.init)
    return {"class": name, "fields": {field: _flatten(getattr(value, field), arrays) for field in fields}}


def _rebuild(node: Any, arrays: list[Array]) -> Any:
    match node:
        case list():
            return [_rebuild(item, arrays) for item in node]
        case {"array": index}:
            return arrays[index]
        case {"tuple": items}:
            return tuple(_rebuild(items, arrays))
        case {"dict": pairs}:
            return dict(_rebuild(pairs, arrays))
        case {"section": name, "values": values}:
            return _CLASSES[name](**values)
        case {"class": name, "fields": fields}:
            return _CLASSES[name](**{field: _rebuild(item, arrays) for field, item in fields.items()})
    return node
