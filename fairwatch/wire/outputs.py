"""The scores and decisions in a response."""

from dataclasses import dataclass
from typing import Any, Literal

from fairwatch.config.model import Model
from fairwatch.wire.bodies import Body
from fairwatch.wire.limits import Unreadable, check_size
from fairwatch.wire.paths import at_path
from fairwatch.wire.tensors import Tensor, seldon_tensor, v2_tensors

Role = Literal["score", "decision"]
_ROLES: tuple[Role, ...] = ("score", "decision")
_USUAL_NAMES = {
    "score": ("predict_proba", "probabilities", "probability", "proba", "score", "scores"),
    "decision": ("predict", "prediction", "predicted_label", "decision", "class", "label"),
}
_HOLDERS = ("predictions", "outputs", "jsonData")
_BINARY_CLASSES = {"0": 0, "false": 0, "1": 1, "true": 1}
_ADVICE = "name it with `payload.score` or `payload.decision`"


@dataclass
class Outputs:
    tensors: dict[Role, Tensor]
    classes: list[str]  # as the response itself names them

    @property
    def leading_size(self) -> int:
        return next(iter(self.tensors.values())).shape[0]


def find_outputs(body: Body, model: Model) -> Outputs:
    paths = {role: path for role in _ROLES if (path := getattr(model.payload, role))}
    named: dict[str, Any] = {item.name: item for item in v2_tensors(body, "outputs") or []}
    seldon = None if named else seldon_tensor(body.document)
    classes = seldon[1] if seldon else []
    if seldon and {*paths.values(), *_known_names(model)}.intersection(classes):
        named, seldon, classes = _by_column(*seldon), None, []
    if paths:
        return Outputs({role: _stated(body, named, role, path) for role, path in paths.items()}, classes)
    if seldon:
        named = {"": seldon[0]}
    return Outputs(_usual(named or _plain(body.document, model), model), classes)


def read_outputs(outputs: Outputs, rows: int, model: Model) -> dict[Role, list[Any]]:
    read: dict[Role, list[Any]] = {}
    for role, tensor in outputs.tensors.items():
        size = len(tensor.values)
        if size == rows and (tensor.is_vector or tensor.shape[0] == rows):
            read[role] = tensor.values
        elif role == "score" and size > rows and (tensor.shape[0] == rows or (rows == 1 and tensor.is_vector)):
            check_size(rows, size // rows)
            read[role] = _positive_column(tensor, size // rows, outputs.classes, model)
        else:
            raise Unreadable("rows_mismatch", f"the response does not have one {role} for each row of the request")
    return read


def _known_names(model: Model) -> tuple[str, ...]:
    return model.columns.score, model.columns.decision, *_USUAL_NAMES["score"], *_USUAL_NAMES["decision"]


def _by_column(tensor: Tensor, names: list[str]) -> dict[str, Any]:
    """Seldon's `names` may be those of outputs, where usually they are those of classes."""
    if len(names) == 1:
        return {names[0]: tensor}
    if tensor.shape[-1] != len(names):
        raise Unreadable("bad_shape", "a row of the response does not have one value for each of its `names`")
    return {name: Tensor.of(name, values) for name, values in zip(names, tensor.columns(len(names)), strict=True)}


def _stated(body: Body, named: dict[str, Tensor], role: Role, path: str) -> Tensor:
    if path in named:
        return named[path]
    if (found := at_path(body.document, path)) is None:
        raise Unreadable("no_output", f"the response has no {path!r} (`payload.{role}`)")
    return Tensor.of(path, found)


def _plain(document: Any, model: Model) -> dict[str, Any]:
    """Outputs by name; the name is empty if there is only an array."""
    for key in _HOLDERS:
        if isinstance(document, dict) and document.get(key) is not None:
            document = document[key]
    first = document[0] if isinstance(document, list) and document else document
    if not isinstance(first, dict):
        return {"": document}
    is_lone = isinstance(document, list) and [type(value) for value in first.values()] == [float]
    names = tuple(first) if is_lone else _known_names(model)
    return {name: found for name in names if name in first and (found := at_path(document, name)) is not None}


def _usual(named: dict[str, Any], model: Model) -> dict[Role, Tensor]:
    found: dict[Role, Tensor] = {}
    for role in _ROLES:
        for name in (getattr(model.columns, role), *_USUAL_NAMES[role]):
            if name in named:
                found[role] = _tensor(name, named[name])
                break
    if len(found) == 2 and model.task != "regression":
        if found["decision"].name == "label" and len(found["score"].values) == len(found["decision"].values):
            raise Unreadable("no_output", f"a score beside a `label` may be for either class; {_ADVICE}")
        return found
    if "score" in found:
        return {"score": found["score"]}
    if not found and len(named) != 1:
        raise Unreadable("no_output", f"the response has no output that is known as a score or decision; {_ADVICE}")
    tensor = found.get("decision") or _tensor(*next(iter(named.items())))
    if model.task == "regression":
        return {"score": tensor}
    # Nothing says whether a number is a class or a probability. Some servers even give probabilities as `predict`.
    is_score = tensor.floating or not tensor.is_vector or any(map(_is_fractional, tensor.values))
    return {"score" if is_score and tensor.name != model.columns.decision else "decision": tensor}


def _tensor(name: str, value: Any) -> Tensor:
    return value if isinstance(value, Tensor) else Tensor.of(name, value)


def _is_fractional(value: Any) -> bool:
    if not isinstance(value, str):
        return isinstance(value, float)
    try:
        return 0 <= float(value) <= 1 and not value.strip().isdecimal()
    except ValueError:
        return False


def _positive_column(tensor: Tensor, width: int, named: list[str], model: Model) -> list[Any]:
    try:
        columns = [list(map(float, column)) for column in tensor.columns(width)]
    except (TypeError, ValueError, OverflowError):
        columns = []
    if not columns or any(abs(sum(row) - 1) > 0.011 for row in zip(*columns, strict=True)):
        message = f"a row of the response has several values that are not class probabilities; {_ADVICE}"
        raise Unreadable("not_probabilities", message)
    classes, positive = model.payload.classes or named, model.positive_label
    if len(classes) == width and positive in classes:
        return columns[classes.index(positive)]
    zero_and_one = all(label.lower() in _BINARY_CLASSES for label in (positive, model.negative_label or "0"))
    if width == 2 and zero_and_one and not model.payload.classes:
        return columns[_BINARY_CLASSES[positive.lower()]]
    message = f"it is not known which probability is that of {positive!r}; list them in order in `payload.classes`"
    raise Unreadable("unknown_classes", message)
