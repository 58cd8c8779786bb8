"""One call to a model, or one piece of feedback, as rows with their ids."""

from dataclasses import dataclass, field
from typing import Any

from fairwatch.config.model import Model
from fairwatch.wire.bodies import Body
from fairwatch.wire.inputs import InputReader
from fairwatch.wire.limits import Unreadable, check_size, repeated
from fairwatch.wire.outputs import find_outputs, read_outputs
from fairwatch.wire.paths import at_path
from fairwatch.wire.table import Table
from fairwatch.wire.tensors import Tensor, seldon_tensor

_UNNAMED = "the request's values have no names, so the row has no features; list them in `payload.names`"
_GENERATED_ID = (
    "labels will not join: the only id is one that KServe seems to have generated, which the caller never sees. "
    "Have callers send an id, and see `payload.id` and `payload.id_header`"
)
_NO_ID = "labels will not join: the call lacks the id that `payload.id` or `payload.id_header` names"


@dataclass(frozen=True, slots=True)
class CallIds:
    """The ids that came with a call, outside its bodies."""

    stated: str | None = None  # what labels are known to use
    shared: str | None = None  # one that the caller knows
    generated: str | None = None


@dataclass(slots=True)
class Rows:
    features: Table
    roles: dict[str, list[Any]]  # by their keys under `columns`
    warnings: dict[str, str] = field(default_factory=dict)  # reason to message


@dataclass(frozen=True)
class CallReader:
    model: Model
    inputs: InputReader

    def prediction(self, request: Body | None, response: Body, ids: CallIds) -> Rows:
        outputs = find_outputs(response, self.model)
        features = self.inputs.read(request) if request else Table(outputs.leading_size)
        rows = Rows(features, {})
        if not features.columns:
            # Without names, a flat list may be one row's values.
            features.rows = features.rows if outputs.leading_size > 1 else min(features.rows, 1)
            rows.warnings |= {"unnamed_features": _UNNAMED} if request else {}
        if not features.rows:
            raise Unreadable("no_features", "the request has no rows")
        check_size(features.rows, len(features.columns))
        for role, values in read_outputs(outputs, features.rows, self.model).items():
            rows.roles[role] = values
        if name := self.model.columns.version:
            version = _scalar(response.field(name)) or _scalar(response.field("model_version"))
            rows.roles |= {"version": repeated(version, features.rows)} if version else {}
        self._identify(rows, request or Body(None), response, ids)
        return rows

    def feedback(self, body: Body, ids: CallIds) -> Rows:
        """Seldon's feedback, whose `truth` has a label, or a one-hot row, for each row of the call."""
        if (found := seldon_tensor(body.field("truth"))) is None or not found[0].values:
            raise Unreadable("no_truth", "the feedback has no `truth.data`; a reward is not a label")
        truth, names = found
        labels = truth.values
        check_size(truth.shape[0], len(labels) // truth.shape[0])
        if len(labels) > truth.shape[0]:
            labels = _from_one_hot(truth, self.model.payload.classes or names)
        request, response = Body(body.field("request")), Body(body.field("response"))
        features = self.inputs.read(request) if request.document else Table(len(labels))
        if features.columns and features.rows != len(labels):
            raise Unreadable("rows_mismatch", "the feedback does not have one label for each row of its request")
        rows = Rows(Table(len(labels), features.columns), {"label": labels})
        # Feedback sent without the original header gets a new id, but may quote the response with the old one.
        original = _scalar(at_path(response.document, "meta.puid"))
        self._identify(rows, request, response, CallIds(ids.stated, original or ids.shared))
        rows.features = Table(len(labels))
        return rows

    def _identify(self, rows: Rows, request: Body, response: Body, ids: CallIds) -> None:
        payload, columns, count = self.model.payload, rows.features.columns, rows.features.rows
        found = None
        if payload.id:
            places = (columns, request.document, response.document)
            found = next((value for place in places if (value := at_path(place, payload.id)) is not None), None)
            columns.pop(payload.id, None)  # an id is no feature
        if found is None and ids.stated:
            listed = ids.stated.split(",")
            found = listed if len(listed) == count else ids.stated
        if found is None and (payload.id or payload.id_header):
            rows.warnings["no_id"] = _NO_ID
        if found is None:
            name = self.model.columns.id
            found = (
                next((values for key, values in columns.items() if key.casefold() == name.casefold()), None)
                or _scalar(request.field(name))
                or _scalar(request.field("id"))
                or ids.shared
                or _scalar(response.field(name))
                or _scalar(response.field("id"))
            )
        if found is None and (found := ids.generated):
            rows.warnings["generated_id"] = _GENERATED_ID
        if found is not None:
            rows.roles["id"] = row_ids(found, count)


def row_ids(found: Any, rows: int) -> list[str | None]:
    """One id for each row. The rows of a batched call that has one id are `ID:0`, `ID:1` and so on."""
    ids = [found] if isinstance(found, str) else [_scalar(value) for value in Tensor.of("", found).values]
    if len(ids) == rows:
        return list(ids)
    if len(ids) != 1:
        raise Unreadable("rows_mismatch", "the call has neither one id nor one for each row")
    return [call and f"{call}:{row}" for row, call in enumerate(repeated(ids[0], rows))]


def _scalar(value: Any) -> str | None:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, str | int | float) and value == value else None


def _from_one_hot(truth: Tensor, classes: list[str]) -> list[Any]:
    width = len(truth.values) // truth.shape[0]
    rows = list(zip(*truth.columns(width), strict=True))
    if any((row.count(1), row.count(0)) != (1, width - 1) for row in rows):
        raise Unreadable("no_truth", "a row of the feedback's `truth` is neither one label nor one-hot")
    is_named = len(classes) == width and not classes[0].startswith("t:")  # Seldon's stand-in for a name
    return [classes[row.index(1)] if is_named else row.index(1) for row in rows]
