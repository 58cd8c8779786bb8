"""A model's logs and label files as one stream of decoded rows, in time order, with their labels attached."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.config.model import Model
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import ARRIVAL, ID, LABEL, TIME
from fairwatch.decode.columns import attribute_columns
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.logs import Log, OnBytes, decode_log, origin
from fairwatch.decode.tally import Tally
from fairwatch.replay.late import LateValues
from fairwatch.replay.spool import Spool


class OrderedRows:
    """Reads everything when made; iterating, once, gives frames whose ARRIVAL is each row's event time.

    A row with no time takes that of the row before it. Duplicates are still in; the engine drops them.
    """

    def __init__(self, model: Model, predictions: Iterable[pl.DataFrame], updates: Iterable[pl.DataFrame]) -> None:
        late_columns = [LABEL, *(name for item in model.attributes.values() for name in item.sensitive_columns)]
        self.late = LateValues(updates, list(dict.fromkeys(late_columns)))
        self.columns = set(self.late.table.columns)
        self._spool = Spool()
        last = None
        for frame in (frame for frame in predictions if frame.height):
            self.columns.update(frame.columns)
            times = frame[TIME] if TIME in frame else pl.Series([None] * frame.height, dtype=pl.Int64)
            if ARRIVAL in frame:
                times = times.fill_null(frame[ARRIVAL])
            if times.has_nulls():
                times = times.forward_fill()
                times = times.backward_fill().fill_null(0) if last is None else times.fill_null(last)
            last = times[-1]
            self._spool.add(self.late.notice(frame.with_columns(times.alias(ARRIVAL))))

    @classmethod
    def of_logs(
        cls, decoder: Decoder, logs: Sequence[Log], labels: Sequence[Log], tally: Tally, on_bytes: OnBytes | None = None
    ) -> "OrderedRows":
        def frames(sources: Sequence[Log], kind: Kind) -> Iterator[pl.DataFrame]:
            return (frame for log in sources for frame in decode_log(log, decoder, kind, tally, on_bytes))

        rows = cls(decoder.model, frames(logs, "predictions"), frames(labels, "labels"))
        rows._check(decoder.model, ", ".join(map(origin, logs)))
        tally.add("label_accepted", rows.late.table.height)
        tally.add("label_unmatched", rows.late.unmatched)
        return rows

    @property
    def timed(self) -> bool:
        return TIME in self.columns

    def __len__(self) -> int:
        return self._spool.rows

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self.late.attach, self._spool.in_order())

    def _check(self, model: Model, place: str) -> None:
        if not len(self):
            raise InputError(f"{place}: there are no rows")
        if self.late.table.height and ID not in self.columns:
            raise InputError(
                f"{place}: no row has an {model.columns.id!r}, so the labels cannot be joined; see `columns`"
            )
        # A sample may have no known rows yet, and a reference file's attribute is not in the log.
        optional = {item.truth or item.column for item in model.attributes.values() if item.evidence != "observed"}
        optional |= {item.sample_rate for item in model.attributes.values()}
        for name in attribute_columns(model):
            if name not in self.columns and name not in optional:
                close = get_close_matches(name, [known for known in self.columns if not known.startswith("@")], n=1)
                hint = f"; did you mean {close[0]!r}?" if close else ""
                raise InputError(f"{place}: no row has a value for {name!r}, which `attributes` names{hint}")
