"""The tensors of the v2 and Seldon protocols, and nested lists, in one form."""

import math
import struct
from dataclasses import dataclass
from itertools import chain
from typing import Any

from fairwatch.wire.bodies import Body, from_base64, parse_body
from fairwatch.wire.limits import MAX_DEPTH, MAX_VALUES, Unreadable

_DATATYPES = ("BOOL", "FP16", "FP32", "FP64", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64")
_PACKED = dict(zip(_DATATYPES, "?efdbhiqBHIQ", strict=True))
_CONTAINERS = {list, dict}
_TENSORFLOW = {
    "DT_FLOAT": ("FP32", "floatVal"),
    "DT_DOUBLE": ("FP64", "doubleVal"),
    "DT_INT32": ("INT32", "intVal"),
    "DT_INT64": ("INT64", "int64Val"),
    "DT_BOOL": ("BOOL", "boolVal"),
}


@dataclass(slots=True)
class Tensor:
    name: str
    shape: list[int]  # at least one dimension
    values: list[Any]  # flat, row-major
    floating: bool = False  # declared so, whatever the values look like

    @classmethod
    def of(cls, name: str, nested: Any) -> "Tensor":
        values = nested if isinstance(nested, list) else [nested]
        shape = [len(values)]
        while (kinds := set(map(type, values))) == {list} and len(shape) < MAX_DEPTH:
            if len(set(map(len, values))) > 1:
                raise Unreadable("bad_shape", "the rows of an array differ in length")
            shape.append(len(values[0]))
            values = list(chain.from_iterable(values))
        if list in kinds or dict in kinds:
            raise Unreadable("bad_shape", "an array holds objects or lists where values should be; see `payload`")
        return cls(name, shape, values)

    @property
    def is_vector(self) -> bool:
        """As [4], [1, 4] and [4, 1] all are."""
        return len(self.values) in self.shape

    def columns(self, width: int) -> list[list[Any]]:
        return [self.values[index::width] for index in range(width)]


def v2_tensors(body: Body, key: str) -> list[Tensor] | None:
    """The `inputs` or `outputs`, or None if the body is not of the v2 protocol."""
    listed = body.field(key)
    if not (isinstance(listed, list) and listed):
        return None
    tensors, used = [], 0
    for item in listed:
        if not (isinstance(item, dict) and "datatype" in item):
            return None
        datatype, values, hinted = str(item["datatype"]), item.get("data", []), item.get("parameters")
        if hinted and type(size := parameter(item, "binary_data_size")) is int and size >= 0:
            values = _unpacked(body.tail[used : used + size], datatype)
            used += size
        elif type(values) is not list or not _CONTAINERS.isdisjoint(map(type, values)):
            values = Tensor.of("", values).values
        if hinted and (content_type := parameter(item, "content_type")) == "base64":
            values = [value and from_base64(value).decode(errors="replace") for value in values]
        elif hinted and content_type == "pd_json":
            values = [_from_json(value) for value in values]
        tensors.append(_shaped(str(item.get("name")), item.get("shape"), values, datatype))
    if used and used != len(body.tail):
        raise Unreadable("bad_shape", "the bytes after the JSON are not as many as `binary_data_size` says")
    return tensors


def seldon_tensor(message: Any) -> tuple[Tensor, list[str]] | None:
    """The `data` of a Seldon message with its column names, or None if it has none."""
    match message:
        case {"data": {"ndarray": nested}}:
            tensor = Tensor.of("", nested)
        case {"data": {"tensor": {"values": flat} as given}}:
            values = Tensor.of("", flat).values
            tensor = _shaped("", given.get("shape", [len(values)]), values, "")
        case {"data": {"tftensor": {"dtype": str(dtype), "tensorShape": {"dim": list(dims)}} as given}}:
            if dtype not in _TENSORFLOW:
                raise Unreadable("unknown_format", f"a tftensor must be one of {', '.join(_TENSORFLOW)}")
            datatype, key = _TENSORFLOW[dtype]
            packed = given.get("tensorContent")
            values = _unpacked(from_base64(packed), datatype) if packed else Tensor.of("", given.get(key, [])).values
            tensor = _shaped("", [_dimension(dim) for dim in dims], values, datatype)
        case _:
            return None
    return tensor, texts(message["data"].get("names"))


def parameter(holder: Any, name: str) -> Any:
    parameters = holder.get("parameters")
    return parameters.get(name) if isinstance(parameters, dict) else None


def texts(names: Any) -> list[str]:
    return names if isinstance(names, list) and all(isinstance(name, str) for name in names) else []


def _shaped(name: str, shape: Any, values: list[Any], datatype: str) -> Tensor:
    count, floating = len(values), datatype.startswith("FP")
    # Most calls are of one row, with a tensor for each column, so this is the hot path.
    if shape == [count] or shape == [count, 1]:
        return Tensor(name, [count, 1][: len(shape)], values, floating)
    is_shape = isinstance(shape, list) and len(shape) <= MAX_DEPTH and all(type(size) is int for size in shape)
    if is_shape and shape.count(-1) == 1 and (rest := -math.prod(shape)) > 0:
        shape = [count // rest if size == -1 else size for size in shape]
    if not is_shape or min(shape, default=0) < 0 or math.prod(shape) != count:
        raise Unreadable("bad_shape", "a tensor's `shape` does not match its data")
    return Tensor(name, shape or [1], values, floating)


def _from_json(element: Any) -> Any:
    """A list or an object stays as its text."""
    if not isinstance(element, str) or element.lstrip().startswith(("[", "{")):
        return element
    return parse_body(element.encode(errors="replace")).document


def _dimension(dim: Any) -> int | None:
    # Protobuf's JSON writes 64-bit integers as text.
    size = dim.get("size") if isinstance(dim, dict) else None
    return int(size) if isinstance(size, str) and size.isdecimal() and len(size) < 10 else size


def _unpacked(block: bytes, datatype: str) -> list[Any]:
    try:
        if datatype == "BYTES":
            return _strings(block)
        count = len(block) // struct.calcsize(f"<{_PACKED[datatype]}")
        if count > MAX_VALUES:
            raise Unreadable("too_large", f"a binary tensor may have {MAX_VALUES:,} values at most")
        return list(struct.unpack(f"<{count}{_PACKED[datatype]}", block))
    except (KeyError, struct.error):
        raise Unreadable("bad_shape", "a binary tensor is cut short, or its `datatype` is unknown") from None


def _strings(block: bytes) -> list[str]:
    values, at = [], 0
    while at < len(block):
        [size] = struct.unpack_from("<I", block, at)
        values.append(struct.unpack_from(f"{size}s", block, at + 4)[0].decode(errors="replace"))
        at += 4 + size
    return values
