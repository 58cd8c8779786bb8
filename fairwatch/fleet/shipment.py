"""What travels to a hub, as JSON. Parsing checks types and sizes; `fleet.checks` then holds it against the monitor."""

import io
import math
from typing import Annotated, Literal, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field, model_validator

from fairwatch.common.arrays import Array
from fairwatch.config.base import Name
from fairwatch.decode.batch import stack
from fairwatch.decode.columnar import read_columnar
from fairwatch.decode.limits import MAX_BODY_ROWS
from fairwatch.decode.tally import Tally
from fairwatch.engine.summed import Reached, SparseSums, Summed
from fairwatch.fleet.packing import Parcel
from fairwatch.fleet.reference import Reference

Rows = Annotated[int, Field(ge=0, le=MAX_BODY_ROWS)]
Number = Annotated[int, Field(ge=0, lt=2**63)]
Word = Annotated[str, Field(max_length=100)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


class Numbers(_Part):
    type: Literal["bool", "int8", "int16", "int32", "int64", "uint64", "float32", "float64"]
    shape: Annotated[list[Annotated[int, Field(ge=0, lt=2**31)]], Field(min_length=1, max_length=2)]
    data: bytes

    @classmethod
    def of(cls, array: Array) -> "Numbers":
        return cls(type=array.dtype.name, shape=list(array.shape), data=array.tobytes())

    @model_validator(mode="after")
    def _filled(self) -> Self:
        if math.prod(self.shape) * np.dtype(self.type).itemsize != len(self.data):
            raise ValueError("an array's data does not fill its shape")
        return self

    def opened(self) -> Array:
        return np.frombuffer(self.data, self.type).reshape(self.shape).copy()


class Sums(_Part):
    """A `Summed` and its `Reached`."""

    rows: Rows
    labelled: Rows
    untimed: Rows
    without_id: Rows
    starts: Numbers
    sums: list[tuple[tuple[Number, Number, Number], Numbers, Numbers]]
    records: dict[str, Numbers]
    timed: Numbers
    versions: dict[int, tuple[int, int]]
    overflow: list[Rows]
    reached: Numbers

    @classmethod
    def of(cls, summed: Summed, reached: Reached) -> "Sums":
        arrays = {
            "starts": Numbers.of(summed.starts),
            "sums": [(own.shape, Numbers.of(own.places), Numbers.of(own.values)) for own in summed.sums],
            "records": {name: Numbers.of(values) for name, values in summed.records.items()},
            "timed": Numbers.of(summed.timed),
            "reached": Numbers.of(reached.times),
        }
        return cls.model_validate(vars(summed) | arrays)

    def opened(self) -> tuple[Summed, Reached]:
        sums = [SparseSums(shape, places.opened(), values.opened()) for shape, places, values in self.sums]
        records = {name: values.opened() for name, values in self.records.items()}
        arrays = self.starts.opened(), sums, records, self.timed.opened()
        counts = self.rows, self.labelled, self.untimed, self.without_id
        summed = Summed(*counts, *arrays, self.versions, self.overflow)
        return summed, Reached(self.reached.opened())


class Cargo(_Part):
    """Predictions as parcels, then labels. Tables are Arrow streams."""

    version: Word = ""
    extent: list[Number] = []
    parcels: list[tuple[Sums | None, Rows]] = []  # each with how many of the whole rows are its own
    whole: bytes = b""
    labels: bytes = b""
    left_out: Tally = Field(default_factory=Tally)

    @classmethod
    def of(cls, reference: Reference, parcels: list[Parcel], labels: pl.DataFrame | None, left_out: Tally) -> "Cargo":
        return cls(
            version=reference.version,
            extent=reference.extent,
            parcels=[
                (own.summed and own.reached and Sums.of(own.summed, own.reached), own.whole.height) for own in parcels
            ],
            whole=_written(stack([parcel.whole for parcel in parcels]) if parcels else None),
            labels=_written(labels),
            left_out=left_out,
        )

    def opened(self) -> tuple[list[Parcel], pl.DataFrame]:
        """The parcels and the labels."""
        whole, parcels, done = _read(self.whole), [], 0
        for sums, rows in self.parcels:
            summed, reached = sums.opened() if sums else (None, None)
            parcels.append(Parcel(summed, whole.slice(done, rows), reached))
            done += rows
        return parcels, _read(self.labels)


class Shipment(_Part):
    """The entries `first` to `last` of one run of a sender. Without cargo it is a heartbeat."""

    replica: Name
    reading: dict[Word, Word]
    waiting: Number = 0  # rows that the sender holds besides these
    stopping: bool = False
    run: Word = ""
    first: Number = 0
    last: Number = 0
    cargo: Cargo | None = None


def _written(frame: pl.DataFrame | None) -> bytes:
    if frame is None or not frame.height:
        return b""
    # In the newer layout, a filtered text column still holds the bytes of the rows that were left out.
    return frame.write_ipc_stream(None, compression="lz4", compat_level=pl.CompatLevel.oldest()).getvalue()


def _read(data: bytes) -> pl.DataFrame:
    frames = list(read_columnar(io.BytesIO(data), data[:8], 0)) if data else []
    return stack(frames) if frames else pl.DataFrame()
