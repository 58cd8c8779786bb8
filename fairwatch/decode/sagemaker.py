"""SageMaker's data-capture and ground-truth records as plain rows."""

from typing import Any

import polars as pl

from fairwatch.config.model import Model
from fairwatch.decode.batch import LINE, Batch
from fairwatch.decode.calls import Calls, call_reader, call_time
from fairwatch.decode.values import as_text
from fairwatch.wire.bodies import Body, from_base64, parse_body
from fairwatch.wire.calls import CallIds, Rows, row_ids
from fairwatch.wire.limits import Unreadable, check_size
from fairwatch.wire.table import Table
from fairwatch.wire.tensors import Tensor

_INPUT, _OUTPUT, _TRUTH = "captureData.endpointInput", "captureData.endpointOutput", "groundTruthData"
_EVENT_ID, _INFERENCE_ID, _TIME = (f"eventMetadata.{name}" for name in ("eventId", "inferenceId", "inferenceTime"))
_DATA = [f"{part}.data" for part in (_INPUT, _OUTPUT, _TRUTH)]
_FIELDS = [*_DATA, *(f"{part}.encoding" for part in (_INPUT, _OUTPUT, _TRUTH)), _EVENT_ID, _INFERENCE_ID, _TIME]


def unwrap_sagemaker(raw: Batch, model: Model) -> Batch:
    """Other rows pass as they are."""
    names = raw.frame.columns
    if not (data := [name for name in _DATA if name in names]):
        return raw
    wrapped = raw.frame.select(pl.any_horizontal(pl.col(data).is_not_null())).to_series()
    records = pl.DataFrame([raw.frame[LINE], *(as_text(raw.frame[name]) for name in _FIELDS if name in names)])
    reader, calls = call_reader(model), Calls(model)
    for record in records.filter(wrapped).iter_rows(named=True):
        try:
            if truth := _body(record, _TRUTH):
                calls.add(record[LINE], _labels(truth, record.get(_EVENT_ID)))
            elif response := _body(record, _OUTPUT):
                ids = CallIds(stated=record.get(_INFERENCE_ID) or record.get(_EVENT_ID))
                time = call_time(record[_TIME]) if record.get(_TIME) else None
                calls.add(record[LINE], reader.prediction(_body(record, _INPUT), response, ids), time)
            else:
                raise Unreadable("no_output", "the capture has no `endpointOutput`; capture both input and output")
        except Unreadable as error:
            calls.reject(record[LINE], error)
    if wrapped.all():
        unwrapped = calls.batch()
        return Batch(unwrapped.frame, raw.faults + unwrapped.faults)
    mixed = Batch.joined([Batch(raw.frame.filter(~wrapped), raw.faults), calls.batch()])
    return Batch(mixed.frame.sort(LINE, maintain_order=True), mixed.faults)


def _body(record: dict[str, Any], part: str) -> Body | None:
    """Each side has its own encoding. `observedContentType` can be wrong, so it is not read."""
    if (text := record.get(f"{part}.data")) is None:
        return None
    encoding = record.get(f"{part}.encoding")
    return parse_body(from_base64(text) if encoding == "BASE64" else text.encode(), may_be_csv=encoding != "JSON")


def _labels(truth: Body, call: str | None) -> Rows:
    labels = Tensor.of("", truth.document)
    if not labels.values or not labels.is_vector:
        raise Unreadable("no_truth", "`groundTruthData.data` is not one label, or one for each row of the call")
    count = len(labels.values)
    check_size(count, 1)
    return Rows(Table(count), {"label": labels.values, "id": row_ids(call, count)})
