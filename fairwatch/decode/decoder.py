"""From rows as read to rows that the engine can trust."""

from dataclasses import dataclass, field

import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.common.persist import stored
from fairwatch.common.times import DAY, now
from fairwatch.config.model import Model
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import DECISION, ID, LABEL, LINE, SCORE, TIME, VERSION, Batch, Fault
from fairwatch.decode.columns import ColumnType, attribute_columns, loose
from fairwatch.decode.instants import DAY_OR_MONTH_FIRST, instants
from fairwatch.decode.outcomes import TwoValues
from fairwatch.decode.sagemaker import unwrap_sagemaker
from fairwatch.decode.values import as_text, categories, ids, numbers, outcome_key

MAX_FEATURES = 2000
_FARTHEST_FUTURE = 5 * 365 * DAY
_EARLIEST = -70 * 365 * DAY


class _Sheet:
    """One batch while it is decoded: the columns made so far, and the rows found faulty."""

    def __init__(self, raw: Batch) -> None:
        self.lines = raw.frame[LINE]
        self.faults = list(raw.faults)
        self.columns: dict[str, pl.Series] = {LINE: self.lines}
        self.rejected: pl.Series | None = None
        self.raw: dict[str, pl.Series] = {}
        for column in raw.frame:
            if column.name != LINE and column.null_count() < len(column):
                # `Score` and `score` are one column, as when a log changed its spelling part-way.
                twin = self.raw.get(loose(column.name))
                self.raw[loose(column.name)] = column if twin is None else _merged(twin, column)

    def get(self, name: str | None) -> pl.Series | None:
        return self.raw.get(loose(name)) if name else None

    def lacks(self, name: str) -> pl.Series:
        return self.columns[name].is_null() if name in self.columns else self.lines.is_not_null()

    def flag(
        self, rows: pl.Series | None, reason: str, message: str, rejects: bool, show: pl.Series | None = None
    ) -> None:
        if rows is not None and self.rejected is not None:
            rows = rows & ~self.rejected
        if rows is None or not rows.any():
            return
        example = None if show is None else str(as_text(show).filter(rows)[0])[:40].removesuffix(".0")
        self.faults.append(Fault(reason, message, self.lines.filter(rows).to_numpy(), rejects, example))
        if rejects:
            self.rejected = rows if self.rejected is None else self.rejected | rows

    def finish(self) -> Batch:
        frame = pl.DataFrame(self.columns)
        return Batch(frame if self.rejected is None else frame.filter(~self.rejected), self.faults)


def _merged(one: pl.Series, other: pl.Series) -> pl.Series:
    if (one.is_not_null() & other.is_not_null() & (as_text(one) != as_text(other))).any():
        raise InputError(f"the columns {one.name!r} and {other.name!r} differ only in case or spacing; rename one")
    return as_text(one).fill_null(as_text(other))


@stored
@dataclass
class Decoder:
    """Remembers each feature's type and the negative label, so that every batch is read the same way."""

    model: Model
    labels: TwoValues
    decisions: TwoValues
    feature_types: dict[str, ColumnType] = field(default_factory=dict)

    @classmethod
    def for_model(cls, model: Model) -> "Decoder":
        multiclass = model.task == "multiclass"
        positive = model.positive_decision or (model.positive_label if multiclass else "1")
        return cls(
            model,
            TwoValues(model.positive_label, model.negative_label, multiclass),
            TwoValues(positive, model.negative_decision, multiclass),
        )

    def decode(self, raw: Batch, kind: Kind) -> Batch:
        sheet = _Sheet(unwrap_sagemaker(raw, self.model))
        if (column := sheet.get(self.model.columns.id)) is not None:
            sheet.columns[ID] = ids(column)
        if kind == "predictions":
            self._time(sheet)
            self._outputs(sheet)
            self._features(sheet)
        self._label(sheet, rejects=kind == "labels")
        self._attributes(sheet)
        if kind == "labels":
            self._require_update(sheet)
        return sheet.finish()

    def decode_attributes(self, raw: Batch) -> Batch:
        """Only the columns that attributes name, as in a reference file."""
        sheet = _Sheet(raw)
        self._attributes(sheet)
        return sheet.finish()

    def _time(self, sheet: _Sheet) -> None:
        name = self.model.columns.time
        if (column := sheet.get(name)) is None:
            return
        times, unreadable = instants(column, self.model.time_format)
        sheet.columns[TIME] = times
        if unreadable is not None and not self.model.time_format:
            advice = 'state it with `time_format`, such as "%d/%m/%Y" or "%m/%d/%Y %H:%M"'
            ambiguous = unreadable & as_text(column).str.contains(DAY_OR_MONTH_FIRST).fill_null(False)
            message = f"{name!r} is ambiguous, as the day or the month may come first; {advice}"
            sheet.flag(ambiguous, "ambiguous_time", message, True, column)
        expected = repr(self.model.time_format) if self.model.time_format else "ISO 8601 or an epoch number"
        sheet.flag(unreadable, "bad_time", f"{name!r} is not {expected}; see `time_format`", True, column)
        absurd = ~times.is_between(_EARLIEST, now() + _FARTHEST_FUTURE).fill_null(True)
        sheet.flag(absurd, "absurd_time", f"{name!r} is before 1900 or over five years ahead", True, column)

    def _outputs(self, sheet: _Sheet) -> None:
        names, regression = self.model.columns, self.model.task == "regression"
        if (column := sheet.get(names.decision)) is not None and not regression:
            sheet.columns[DECISION], strays = self._read_decisions(column)
            message = (
                f"{names.decision!r} is neither the positive decision ({self.decisions.positive!r}) nor the negative "
                "one; see `positive_decision` and `negative_decision`"
            )
            sheet.flag(strays, "bad_decision", message, True, column)
        if (column := sheet.get(names.score)) is not None:
            scores, bad = numbers(column)
            if not regression and (outside := ~scores.is_between(0, 1).fill_null(True)).any():
                scores, bad = scores.set(outside, None), outside if bad is None else bad | outside
            sheet.columns[SCORE] = scores
            if bad is not None:
                message = f"{names.score!r} is not {'a finite number' if regression else 'a number from 0 to 1'}"
                sheet.flag(bad & sheet.lacks(DECISION), "bad_score", message, True, column)
                sheet.flag(bad, "bad_score", f"{message}; the row's decision was kept", False, column)
        message = f"the row has no {names.score!r}" + ("" if regression else f" and no {names.decision!r}")
        sheet.flag(sheet.lacks(SCORE) & sheet.lacks(DECISION), "no_prediction", f"{message}; see `columns`", True)
        if (column := sheet.get(names.version)) is not None:
            sheet.columns[VERSION] = categories(column)

    def _read_decisions(self, column: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        """A model often logs the class that it predicts, so the positive label also reads as a positive decision."""
        positive = outcome_key(self.model.positive_label)
        in_words = self.model.positive_decision is None and positive not in ("0", "1")
        if in_words and any(outcome_key(value) == positive for value in as_text(column).unique().drop_nulls()):
            self.decisions.positive = self.model.positive_label
        return self.decisions.read(column)

    def _label(self, sheet: _Sheet, rejects: bool) -> None:
        name = self.model.columns.label
        if (column := sheet.get(name)) is None:
            return
        if self.model.task == "regression":
            sheet.columns[LABEL], strays = numbers(column)
            message = f"{name!r} is not a finite number"
        else:
            sheet.columns[LABEL], strays = self.labels.read(column)
            message = (
                f"{name!r} is neither the positive label ({self.labels.positive!r}) nor the negative one; "
                "see `positive_label` and `negative_label`"
            )
        sheet.flag(
            strays, "bad_label", message if rejects else f"{message}. The row counts as unlabelled", rejects, column
        )

    def _attributes(self, sheet: _Sheet) -> None:
        for name, kind in attribute_columns(self.model).items():
            if (column := sheet.get(name)) is not None:
                _typed(sheet, name, column, kind)
        for name, attribute in self.model.attributes.items():
            given = [sheet.columns[item] for item in (attribute.probabilities or {}).values() if item in sheet.columns]
            if given:
                table = pl.DataFrame({str(index): column for index, column in enumerate(given)})
                bad = (((table.sum_horizontal() - 1).abs() > 0.03) | (table.min_horizontal() < 0)) & (
                    table.max_horizontal().is_not_null()
                )
                message = f"the probabilities of {name!r} do not add up to 1; list a column for every group"
                sheet.flag(bad.fill_null(False), "bad_probabilities", message, False)

    def _features(self, sheet: _Sheet) -> None:
        taken = {loose(name) for name in (*self.model.columns.named.values(), *attribute_columns(self.model))}
        listed = self.model.features
        spelt = {loose(name): name for name in (self.feature_types if listed is None else listed)}
        for key, column in sheet.raw.items():
            if key in taken or column.name.startswith("@") or (listed is not None and key not in spelt):
                continue
            name = spelt.get(key, column.name.strip())
            if name not in self.feature_types:
                if len(self.feature_types) >= MAX_FEATURES or not name:
                    continue
                values, unreadable = numbers(column.drop_nulls().head(500))
                wordy = unreadable is not None and unreadable.sum() > 0.2 * values.count()
                self.feature_types[name] = "text" if wordy else "number"
            _typed(sheet, name, column, self.feature_types[name])

    def _require_update(self, sheet: _Sheet) -> None:
        names = self.model.columns
        sheet.flag(sheet.lacks(ID), "no_id", f"the row has no {names.id!r} to join on", True)
        empty = sheet.lacks(LABEL)
        for attribute in self.model.attributes.values():
            for name in attribute.sensitive_columns:
                empty = empty & sheet.lacks(name)
        message = f"the row has no {names.label!r}, attribute or group probabilities"
        sheet.flag(empty, "no_label", message, True)


def _typed(sheet: _Sheet, name: str, column: pl.Series, kind: ColumnType) -> None:
    if kind == "text":
        sheet.columns[name] = categories(column)
        return
    sheet.columns[name], unreadable = numbers(column)
    sheet.flag(unreadable, "bad_number", f"{name!r} is not a finite number; the value counts as missing", False)
