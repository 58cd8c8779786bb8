"""A shipment is input like any other: nothing is stored that the engine could not take."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.errors import InputError
from fairwatch.common.records import Records, length
from fairwatch.common.times import DAY
from fairwatch.config.model import Model
from fairwatch.config.sources import Kind
from fairwatch.decode import batch
from fairwatch.decode.limits import MAX_BODY_ROWS
from fairwatch.decode.tally import Tally
from fairwatch.engine.joins import Joins
from fairwatch.engine.monitor import DRAWN, Monitor
from fairwatch.engine.summed import Reached, SparseSums, Summed
from fairwatch.engine.summing import PASS_SIZE, grain_of, read_records, vocabularies
from fairwatch.gaps.rates import counted_channels
from fairwatch.ledger.fields import DECISION, LABEL, SCORE, TIME, floats
from fairwatch.sums.layout import ALL_ROWS
from fairwatch.sums.view import View

_TYPES = batch.TYPES | {DRAWN: pl.Int8()}
_FARTHEST = 200 * 365 * DAY  # from 1970
_LEFT_OUT = {"rejected", "duplicate", "label_rejected"}
_MOST_PROBLEMS, _LONGEST_TEXT, _MOST_WITNESSES = 400, 4000, 64


def check_rows(frame: pl.DataFrame, kind: Kind, model: Model) -> None:
    if not frame.height:
        return
    for name, own in frame.schema.items():
        expected = own == _TYPES.get(name) if name.startswith("@") else own.is_numeric() or own == pl.String
        _require(expected, "a column of its rows has the wrong type")
        _require(not own.is_float() or not frame[name].is_infinite().any(), "its rows hold an infinite number")
    for name in (batch.LINE, batch.ARRIVAL, batch.ID if kind == "labels" else DRAWN):
        _require(name in frame and not frame[name].has_nulls(), f"its rows lack {name}")
    for name in {batch.TIME, batch.ARRIVAL} & set(frame.columns):
        _check_times(frame[name].drop_nulls().to_numpy())
    scores, decisions = floats(frame, batch.SCORE), floats(frame, batch.DECISION)
    _check_outputs(scores, decisions, floats(frame, batch.LABEL), model)
    _require(kind == "labels" or not (np.isnan(scores) & np.isnan(decisions)).any(), "a row has no prediction")


def check_sums(summed: Summed, reached: Reached, monitor: Monitor) -> None:
    starts, grain = summed.starts, grain_of(monitor.model)
    for times in (starts, reached.times):
        _require(times.dtype == np.int64 and times.ndim == 1, "its times have the wrong type")
        _check_times(times)
    _require(0 < len(reached.times) <= _MOST_WITNESSES, "it does not say how far time has come")
    _require(len(starts) > 0 and (np.diff(starts) > 0).all() and not (starts % grain).any(), "its buckets are not ours")
    _require(len(summed.sums) == len(monitor.lanes), "it has sums for other attributes")
    for lane, sums in zip(monitor.lanes, summed.sums, strict=True):
        _check_view(sums, lane.view, len(starts), summed.rows)
    _check_records(summed.records, monitor)
    rows, buckets = length(summed.records), summed.buckets_of(summed.records)
    _require((summed.records[TIME] // grain * grain == starts[buckets]).all(), "a record lies outside its buckets")
    _require(summed.timed.dtype == bool and summed.timed.shape == (rows,), "its records differ in length")
    agree = rows + summed.without_id == summed.rows >= max(summed.labelled, summed.untimed)
    _require(agree, "its counts disagree")
    _require(len(summed.overflow) == len(vocabularies(monitor.groups, monitor.versions)), "its counts disagree")
    for code, span in summed.versions.items():
        known = 0 < code <= len(monitor.versions.names)
        _require(known and -_FARTHEST < span[0] <= span[1] < _FARTHEST, "it names an unknown model version")


def check_left_out(tally: Tally, monitor: Monitor) -> None:
    """Also drops problems past a limit, since each may become a series."""
    counts = [*tally.counts.values(), *(problem.rows for problem in tally.problems.values())]
    _require(tally.counts.keys() <= _LEFT_OUT, "it counts unknown outcomes")
    _require(all(0 <= rows <= 1000 * MAX_BODY_ROWS for rows in counts), "its counts are out of range")
    for key, problem in tally.problems.items():
        short = len(key) + len(problem.sentence()) <= _LONGEST_TEXT
        _require(short and re.fullmatch("[a-z_]{1,40}", problem.reason), "a problem is not one of fairwatch's")
    new = [key for key in tally.problems if key not in monitor.tally.problems]
    for key in new[max(_MOST_PROBLEMS - len(monitor.tally.problems), 0) :]:
        del tally.problems[key]


def _check_view(sums: SparseSums, view: View, buckets: int, rows: int) -> None:
    (cells, channels, moments), places, values = sums.shape, sums.places, sums.values
    fits = 0 < cells <= view.shape[0] and channels == view.shape[1] and 0 < moments <= view.shape[2]
    _require(fits and (buckets == 1 or buckets * cells * channels * moments <= PASS_SIZE), "its sums are misshapen")
    alike = places.ndim == 1 and places.shape == values.shape
    _require(alike and places.dtype == np.int32 and values.dtype == np.float64, "its sums have the wrong type")
    inside = ((places >= 0) & (places < buckets * cells * channels * moments)).all()
    _require(inside and (np.diff(places) > 0).all(), "its sums are misplaced")
    _require(np.isfinite(values).all(), "its sums are not finite")
    counted = np.arange(channels)[counted_channels(view.channel_set, False)]
    counts = values[(places % moments == ALL_ROWS) & np.isin(places // moments % channels, counted)]
    _require((counts > 0).all() and counts.sum() == rows, "its sums do not add up to its rows")


def _check_records(records: Records, monitor: Monitor) -> None:
    blank = Joins().admit(pl.DataFrame({batch.ARRIVAL: [0], batch.LINE: [1]}))
    usual = read_records(blank, monitor.model, monitor.groups, monitor.versions)
    guesses = {own.guess_field: len(own.names) for own in monitor.groups.values() if own.spec.evidence != "observed"}
    _require(usual.keys() <= records.keys() <= usual.keys() | guesses.keys(), "its records have other fields")
    for name, values in records.items():
        if name in guesses:
            fits = values.dtype == np.float32 and values.ndim == 2 and values.shape[1] <= guesses[name]
            _require(fits and ((values >= 0) & (values <= 1)).all(), "a record's guess is no probability")
        else:
            fits = values.dtype == usual[name].dtype and values.shape[1:] == usual[name].shape[1:]
            _require(fits and not np.isinf(values).any(), "a field of its records has the wrong type")
        _require(len(values) == length(records), "its records differ in length")
    _require(all(_known_codes(records, monitor)), "a record has an unknown group")
    _require(all((own >= 0).all() for name, own in records.items() if name.startswith("odds/")), "its odds are wrong")
    _check_outputs(records[SCORE], records[DECISION], records[LABEL], monitor.model)


def _known_codes(records: Records, monitor: Monitor) -> Iterator[bool]:
    for vocabulary, name, index in vocabularies(monitor.groups, monitor.versions):
        if name in records:
            codes = records[name] if records[name].ndim == 1 else records[name][:, index]
            yield bool(((codes >= 0) & (codes <= len(vocabulary.names))).all())


def _check_outputs(scores: Array, decisions: Array, labels: Array, model: Model) -> None:
    two_valued = [decisions] if model.task == "regression" else [decisions, labels]
    _require(all((np.isnan(own) | (own == 0) | (own == 1)).all() for own in two_valued), "an outcome is not 0 or 1")
    _require(model.task == "regression" or not ((scores < 0) | (scores > 1)).any(), "a score is not from 0 to 1")


def _check_times(times: Array) -> None:
    _require(((times > -_FARTHEST) & (times < _FARTHEST)).all(), "a time is out of range")


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise InputError(f"the shipment cannot be used: {otherwise}. Do hub and sender run the same fairwatch?")
