"""Shortcuts for decoding a few rows."""

import io
import json

from fairwatch.decode.batch import Batch
from fairwatch.decode.columns import Wanted
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.logs import read_log
from fairwatch.decode.streams import read_stream
from tests.support.logs import model_for


def decode(*parts, kind="predictions", **settings):
    """Bodies or tables, in turn through one decoder, as one batch."""
    model = model_for(**settings)
    decoder, wanted, raws = Decoder.for_model(model), Wanted.by(model), []
    for part in parts:
        if isinstance(part, str | bytes):
            stream = io.BytesIO(part.encode() if isinstance(part, str) else part)
            raws += [raw for raw, _ in read_stream(stream, wanted)]
        else:
            raws += read_log(part, wanted)
    return Batch.joined([decoder.decode(raw, kind) for raw in raws])


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def scored(**columns):
    """Rows with these columns and a score."""
    return [{"score": 0.5, **dict(zip(columns, row, strict=True))} for row in zip(*columns.values(), strict=True)]


def in_parts(rows, size):
    return [json_lines(rows[at : at + size]) for at in range(0, len(rows), size)]


def faults(batch):
    """Lines by reason."""
    found = {}
    for fault in batch.faults:
        found.setdefault(fault.reason, []).extend(fault.lines.tolist())
    return found
