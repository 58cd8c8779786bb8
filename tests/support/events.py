"""Model servers' payloads and their loggers' events, made from plain columns."""

import base64
import json
import struct

import polars as pl

from fairwatch.config.model import Model
from fairwatch.decode.decoder import Decoder
from fairwatch.sources.events import Delivery, EventReader

KSERVE, SELDON = "org.kubeflow.serving.inference.", "io.seldon.serving.inference."
TIME = "2026-03-01T09:30:00.123456789Z"
NAMES = ["age", "sex"]
MODEL = {"attributes": {"sex": {"column": "sex"}}, "payload": {"names": NAMES}}
ROW, TWO_ROWS = {"instances": [[41, 1]]}, {"instances": [[41, 1], [23, 0]]}
SCORE = {"predictions": [0.75]}


def encoded(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


def tensor(name, data, shape=None, datatype="FP64", **more):
    return {"name": name, "shape": shape or [len(data)], "datatype": datatype, "data": data, **more}


def binary(key, name, shape, values, datatype="FP64", code="d"):
    block = struct.pack(f"<{len(values)}{code}", *values)
    head = {"name": name, "shape": shape, "datatype": datatype, "parameters": {"binary_data_size": len(block)}}
    return encoded({key: [head]}) + block


def requests_for(columns):
    """The same numeric columns in every shape of request."""
    names, rows = list(columns), [list(row) for row in zip(*columns.values(), strict=True)]
    shape, flat = [len(rows), len(names)], [value for row in rows for value in row]
    objects = [dict(zip(names, row, strict=True)) for row in rows]
    tensorflow = {"dtype": "DT_DOUBLE", "tensorShape": {"dim": [{"size": str(size)} for size in shape]}}
    return {
        "v1": {"instances": rows},
        "v1 inputs": {"inputs": rows},
        "v1 objects": {"instances": objects},
        "v1 lists of objects": {"instances": [objects]},
        "v1 columns": {"instances": [columns]},
        "v2 flat": {"inputs": [tensor("x", flat, shape)], "outputs": [{"name": "predict_proba"}]},
        "v2 nested": {"inputs": [tensor("x", rows, shape)]},
        "v2 binary": binary("inputs", "x", shape, flat),
        "pd": {"parameters": {"content_type": "pd"}, "inputs": [tensor(name, columns[name]) for name in names]},
        "pd unsaid": {"inputs": [tensor(name, columns[name], [len(rows), 1]) for name in reversed(names)]},
        "pd wide": {"inputs": [tensor(name, columns[name], [1, len(rows)]) for name in names]},
        "seldon": {"data": {"names": names[::-1], "ndarray": [row[::-1] for row in rows]}},
        "seldon tensor": {"data": {"tensor": {"shape": shape, "values": flat}}},
        "seldon tftensor": {"data": {"tftensor": tensorflow | {"doubleVal": flat}}},
        "seldon json": {"jsonData": objects},
        "mlflow": {"dataframe_split": {"columns": names, "data": rows}},
        "plain": objects,
    }


def responses_for(scores):
    """The same scores in every shape of response."""
    count, pairs = len(scores), [[1 - score, score] for score in scores]
    flat = [value for pair in pairs for value in pair]
    return {
        "v1": {"predictions": scores},
        "v1 pairs": {"predictions": pairs},
        "v1 objects": {"predictions": [{"score": score} for score in scores]},
        "v2": {"outputs": [tensor("output-0", scores)]},
        "v2 tall": {"outputs": [tensor("predict", scores, [count, 1])]},
        "v2 wide": {"outputs": [tensor("output-0", scores, [1, count])]},
        "v2 pairs": {"outputs": [tensor("other", [7] * count), tensor("predict_proba", flat, [count, 2])]},
        "v2 binary": binary("outputs", "output-0", [count, 2], flat),
        "seldon": {"data": {"names": ["t:0", "t:1"], "ndarray": pairs}},
        "plain": {"probability": scores},
    }


def kserve_headers(side, call="c", time=TIME, **attributes):
    given = {"specversion": "1.0", "type": KSERVE + side, "id": call, "time": time, "component": "predictor"}
    return {f"ce-{name}": value for name, value in (given | attributes).items() if value}


def seldon_headers(side, call="c", node="classifier"):
    kind = "io.seldon.serving.feedback" if side == "feedback" else SELDON + side
    return kserve_headers(side, f"{call}-{node}-{side}", type=kind, requestid=call, modelid=node, component=None)


def envelope(headers, body):
    attributes = {name.removeprefix("ce-"): value for name, value in headers.items()}
    return attributes | (
        {"data_base64": base64.b64encode(body).decode()} if isinstance(body, bytes) else {"data": body}
    )


def capture(request, response, call="c", encodings=("CSV", "BASE64"), inference_id=None):
    """One line of SageMaker's data capture."""
    sides = {
        side: {"encoding": kind, "data": (base64.b64encode(body) if kind == "BASE64" else body).decode()}
        for side, body, kind in zip(
            ("endpointInput", "endpointOutput"), (encoded(request), encoded(response)), encodings, strict=True
        )
    }
    metadata = {"eventId": call, "inferenceTime": "2026-03-01T09:30:00Z"}
    if inference_id:
        metadata["inferenceId"] = inference_id
    return {"captureData": sides, "eventMetadata": metadata, "eventVersion": "0"}


def ground_truth(call, label):
    return {"groundTruthData": {"data": label, "encoding": "CSV"}, "eventMetadata": {"eventId": call}}


class Sink:
    """The daemon's event reader and decoder, without the daemon."""

    def __init__(self, **settings):
        model = Model(**MODEL | settings)
        self.reader, self.decoder = EventReader("m", model), Decoder.for_model(model)
        self.faults = []

    def send(self, headers, body, arrival=1):
        list(self.reader.read(Delivery(headers, encoded(body), arrival)))
        return self

    def call(self, request, response, call="c", **attributes):
        self.send(kserve_headers("request", call, **attributes), request)
        return self.send(kserve_headers("response", call, **attributes), response)

    def rows(self, kind="predictions"):
        batches = {own: self.decoder.decode(batch, own) for own, batch in self.reader.take()}
        self.faults = [fault for batch in batches.values() for fault in batch.faults]
        return batches[kind].frame if kind in batches else pl.DataFrame()

    @property
    def dropped(self):
        return {drop.reason: drop.count for drop in self.reader.drops.latest_first()}
