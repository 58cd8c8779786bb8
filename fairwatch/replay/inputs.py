"""A model's logs and label files as one stream of decoded rows, in time order, with their labels attached."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches

import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.common.times import DAWN
from fairwatch.config.model import Model
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import ARRIVAL, ID, TIME, late_columns
from fairwatch.decode.columns import attribute_columns
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.logs import Log, OnBytes, decode_log, origin
from fairwatch.decode.tally import Tally
from fairwatch.replay.late import LateValues
from fairwatch.replay.spool import Spool, in_time_order, is_a_chunk

# One part in this many of each chunk waits for the next, which may hold earlier rows.
_HELD_BACK = 8


class OutOfOrder(Exception):
    """The log is too far from time order to be replayed as it is read."""


class TimedRows(ABC):
    """Iterating, once, gives frames in time order, whose ARRIVAL is each row's event time.

    A row with no time takes that of the row before it. Duplicates are still in; the engine drops them.
    """

    def __init__(self) -> None:
        self.columns: set[str] = set()
        self._rows = 0

    @property
    def timed(self) -> bool:
        return TIME in self.columns

    def __len__(self) -> int:
        """How many rows have been read so far."""
        return self._rows

    @abstractmethod
    def __iter__(self) -> Iterator[pl.DataFrame]: ...

    def _stamped(self, predictions: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        last = None
        for frame in (frame for frame in predictions if frame.height):
            self.columns.update(frame.columns)
            self._rows += frame.height
            times = frame[TIME] if TIME in frame else pl.Series([None] * frame.height, dtype=pl.Int64)
            if ARRIVAL in frame:
                times = times.fill_null(frame[ARRIVAL])
            if times.has_nulls():
                times = times.forward_fill()
                times = times.backward_fill().fill_null(0) if last is None else times.fill_null(last)
            last = times[-1]
            yield frame.with_columns(times.alias(ARRIVAL))

    def _check(self, model: Model, logs: Sequence[Log], has_labels: bool = False) -> None:
        place = ", ".join(map(origin, logs))
        if not len(self):
            raise InputError(f"{place}: there are no rows")
        require_columns(model, self.columns, has_labels, place)


class StreamedRows(TimedRows):
    """Reads as it is iterated, and puts right only a little disorder. Raises OutOfOrder on more."""

    def __init__(self, decoder: Decoder, logs: Sequence[Log], tally: Tally, on_bytes: OnBytes | None) -> None:
        super().__init__()
        self._model, self._logs = decoder.model, logs
        self._frames = _decoded(logs, decoder, "predictions", tally, on_bytes)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        held: list[pl.DataFrame] = []
        reached = DAWN
        for frame in self._stamped(self._frames):
            if frame[ARRIVAL].to_numpy().min() < reached:
                raise OutOfOrder
            held.append(frame)
            if is_a_chunk(held):
                chunk = in_time_order(held)
                cut = chunk.height - chunk.height // _HELD_BACK
                reached, held = chunk[ARRIVAL][cut - 1], [chunk[cut:]]
                yield chunk[:cut]
        self._check(self._model, self._logs)
        yield in_time_order(held)


class OrderedRows(TimedRows):
    """Reads everything when made, so it takes any order, and attaches late values to their predictions."""

    def __init__(self, model: Model, predictions: Iterable[pl.DataFrame], updates: Iterable[pl.DataFrame]) -> None:
        super().__init__()
        self.late = LateValues(updates, late_columns(model))
        self.columns.update(self.late.table.columns)
        self._spool = Spool()
        for frame in self._stamped(predictions):
            self._spool.add(self.late.notice(frame))

    @classmethod
    def of_logs(
        cls, decoder: Decoder, logs: Sequence[Log], labels: Sequence[Log], tally: Tally, on_bytes: OnBytes | None = None
    ) -> "OrderedRows":
        model, updates = decoder.model, _decoded(labels, decoder, "labels", tally, on_bytes)
        rows = cls(model, _decoded(logs, decoder, "predictions", tally, on_bytes), updates)
        rows._check(model, logs, has_labels=bool(rows.late.table.height))
        tally.add("label_accepted", rows.late.table.height)
        tally.add("label_unmatched", rows.late.unmatched)
        return rows

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self.late.attach, self._spool.in_order())


def require_columns(model: Model, columns: Collection[str], has_labels: bool, place: str) -> None:
    if has_labels and ID not in columns:
        raise InputError(f"{place}: no row has an {model.columns.id!r}, so the labels cannot be joined; see `columns`")
    # A sample may have no known rows yet, and a reference file's attribute is not in the log.
    optional = {item.truth or item.column for item in model.attributes.values() if item.evidence != "observed"}
    optional |= {item.sample_rate for item in model.attributes.values()}
    for name in attribute_columns(model):
        if name not in columns and name not in optional:
            close = get_close_matches(name, [known for known in columns if not known.startswith("@")], n=1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise InputError(f"{place}: no row has a value for {name!r}, which `attributes` names{hint}")


def _decoded(
    logs: Sequence[Log], decoder: Decoder, kind: Kind, tally: Tally, on_bytes: OnBytes | None
) -> Iterator[pl.DataFrame]:
    return (frame for log in logs for frame in decode_log(log, decoder, kind, tally, on_bytes))
