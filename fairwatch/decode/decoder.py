"""From rows as read to rows that the engine can trust."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.arrays import about_one
from fairwatch.common.persist import stored
from fairwatch.common.times import DAY, SECOND, now
from fairwatch.config.model import Model
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import DECISION, ID, LABEL, SCORE, TIME, VERSION, Batch, Fault, late_columns
from fairwatch.decode.columns import ColumnType, attribute_columns, loose
from fairwatch.decode.features import FeatureType
from fairwatch.decode.instants import DAY_OR_MONTH_FIRST, instants
from fairwatch.decode.limits import MAX_FEATURES
from fairwatch.decode.numerals import decimal_mark, numbers
from fairwatch.decode.outcomes import TwoValues
from fairwatch.decode.presence import ColumnChanges
from fairwatch.decode.sagemaker import unwrap_sagemaker
from fairwatch.decode.sheet import Sheet
from fairwatch.decode.values import MAYBE_MISSING, as_text, categories, distinct, ids, outcome_key

_FARTHEST_FUTURE = 5 * 365 * DAY
_EARLIEST = -70 * 365 * DAY
# A spreadsheet's day numbers for the years 2000 to 2050, taken for seconds.
_SPREADSHEET_DAYS = 36_526 * SECOND, 54_789 * SECOND
_LONGEST_NAME = 200
# Beyond this, sums of squares would overflow.
_SQUARABLE = (-1e50, 1e50)


@stored
@dataclass
class Decoder:
    """Remembers what it has learnt of the columns, so that every batch is read the same way."""

    model: Model
    labels: TwoValues
    decisions: TwoValues
    features: dict[str, FeatureType] = field(default_factory=dict)
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)  # by column, each group's first
    changes: ColumnChanges = field(default_factory=ColumnChanges)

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
        names, types = self.model.columns.named, attribute_columns(self.model)
        named = {*names.values(), *types}
        sheet = Sheet(unwrap_sagemaker(raw, self.model), named)
        if (column := sheet.get(names["id"])) is not None:
            sheet.columns[ID] = ids(column)
        if kind == "predictions":
            sheet.mark = None if self.model.task == "regression" else decimal_mark(sheet.get(names["score"]))
            self._time(sheet)
            self._outputs(sheet)
            self._features(sheet, {loose(name) for name in named})
        self._label(sheet, rejects=kind == "labels")
        self._attributes(sheet, types, are_updates=kind == "labels")
        if kind == "labels":
            self._require_update(sheet)
            return sheet.finish()
        batch = sheet.finish()
        batch.faults += self.changes.follow(batch.frame, names)
        return batch

    def decode_attributes(self, raw: Batch) -> Batch:
        """Only the columns that attributes name, as in a reference file."""
        types = attribute_columns(self.model)
        sheet = Sheet(raw, types)
        self._attributes(sheet, types)
        return sheet.finish()

    @property
    def knowledge(self) -> dict[str, Any]:
        """What decides how later rows are read. It seldom changes after the first batches."""
        return {name: getattr(self, name) for name in ("labels", "decisions", "features", "spellings")}

    def know(self, knowledge: dict[str, Any]) -> None:
        vars(self).update(deepcopy(knowledge))

    def start_anew(self) -> None:
        """The next rows are another log, whose columns may differ without that being a change."""
        self.changes = ColumnChanges()

    def _time(self, sheet: Sheet) -> None:
        name, stated = self.model.columns.time, self.model.time_format
        if (column := sheet.get(name)) is None:
            return
        times, unreadable = instants(column, stated)
        sheet.columns[TIME] = times
        if unreadable is not None and not stated:
            advice = 'state it with `time_format`, such as "%d/%m/%Y" or "%m/%d/%Y %H:%M"'
            ambiguous = unreadable & as_text(column).str.contains(DAY_OR_MONTH_FIRST).fill_null(False)
            message = f"{name!r} is ambiguous, as the day or the month may come first; {advice}"
            sheet.flag(ambiguous, "ambiguous_time", message, True, column)
        expected = repr(stated) if stated else "ISO 8601 or an epoch number"
        sheet.flag(unreadable, "bad_time", f"{name!r} is not {expected}; see `time_format`", True, column)
        values = times.to_numpy()
        absurd = (values < _EARLIEST) | (values > now() + _FARTHEST_FUTURE)
        sheet.flag(absurd, "absurd_time", f"{name!r} is before 1900 or over five years ahead", True, column)
        message = f"{name!r} was read as seconds since 1970; if it is a spreadsheet's day number, save it as a date"
        days = (values >= _SPREADSHEET_DAYS[0]) & (values < _SPREADSHEET_DAYS[1])
        sheet.flag(days, "doubtful_time", message, False, column)

    def _outputs(self, sheet: Sheet) -> None:
        names, regression = self.model.columns, self.model.task == "regression"
        if (column := sheet.get(names.decision)) is not None and not regression:
            self._decisions(sheet, column)
        if (column := sheet.get(names.score)) is not None:
            scores, bad = _within(*numbers(column, sheet.mark), _SQUARABLE if regression else (0, 1))
            sheet.columns[SCORE] = scores
            if bad is not None:
                message = f"{names.score!r} is not {'a finite number' if regression else 'a number from 0 to 1'}"
                sheet.flag(bad.to_numpy() & sheet.lacks(DECISION), "bad_score", message, True, column)
                sheet.flag(bad, "bad_score", f"{message}; the row's decision was kept", False, column)
        message = f"the row has no {names.score!r}" + ("" if regression else f" and no {names.decision!r}")
        sheet.flag(sheet.lacks(SCORE) & sheet.lacks(DECISION), "no_prediction", f"{message}; see `columns`", True)
        if (column := sheet.get(names.version)) is not None:
            sheet.columns[VERSION] = categories(column)

    def _decisions(self, sheet: Sheet, column: pl.Series) -> None:
        """A model often logs the class that it predicts, so the labels' own words read as decisions too."""
        model, name = self.model, self.model.columns.decision
        label = outcome_key(model.positive_label) or ""
        unstated = model.positive_decision is None and model.task == "binary" and label != "1"
        in_words = unstated and not label.lstrip("-").isdecimal()
        if unstated and label != "0" and self.decisions.positive == "1":
            classes = [value for value in distinct(as_text(column)) if outcome_key(value) not in ("0", "1")]
            if any(map(self.labels.names, classes)):
                self.decisions = TwoValues(model.positive_label, model.negative_decision or model.negative_label)
        sheet.columns[DECISION], strays = self.decisions.read(column, also_binary=in_words)
        message = (
            f"{name!r} is neither the positive decision ({self.decisions.positive!r}) nor the negative one; "
            "see `positive_decision` and `negative_decision`"
        )
        sheet.flag(strays, "bad_decision", message, True, column)
        if unstated and not in_words and self.decisions.positive == "1":
            message = (
                f"`positive_label` is {model.positive_label!r}, yet a {name!r} of 1 was taken as positive. If it is "
                f"the predicted label, set `positive_decision: {model.positive_label}`; if not, `positive_decision: 1`"
            )
            sheet.flag(~sheet.lacks(DECISION), "assumed_decision", message, False)

    def _label(self, sheet: Sheet, rejects: bool) -> None:
        name = self.model.columns.label
        if (column := sheet.get(name)) is None:
            return
        if self.model.task == "regression":
            sheet.columns[LABEL], strays = _within(*numbers(column), _SQUARABLE)
            message = f"{name!r} is not a finite number"
        else:
            earlier = self.labels.learnt
            sheet.columns[LABEL], strays = self.labels.read(column)
            if earlier not in (None, self.labels.learnt):
                message = f"earlier rows were read with another {name!r} as the negative one; set `negative_label`"
                sheet.faults.append(Fault("bad_label", message, sheet.lines[:1].to_numpy(), False, str(earlier)[:40]))
            message = (
                f"{name!r} is neither the positive label ({self.labels.positive!r}) nor the negative one; "
                "see `positive_label` and `negative_label`"
            )
        message += "" if rejects else ". The row counts as unlabelled"
        sheet.flag(strays, "bad_label", message, rejects, column)

    def _attributes(self, sheet: Sheet, types: dict[str, ColumnType], are_updates: bool = False) -> None:
        for name, kind in types.items():
            if (column := sheet.get(name)) is not None:
                _typed(sheet, name, column, kind, "the row's group is unknown, or is inferred without it")
        for name, attribute in self.model.attributes.items():
            if attribute.column in sheet.columns and types[attribute.column] == "text":
                self._doubtful_groups(sheet, attribute.column, attribute.max_groups)
            if attribute.probabilities:
                _probabilities(sheet, name, list(attribute.probabilities.values()), are_updates)

    def _doubtful_groups(self, sheet: Sheet, name: str, most: int) -> None:
        column, seen = sheet.columns[name], self.spellings.setdefault(name, {})
        values = distinct(column)[: 2 * most]
        for value in values:
            if len(seen) < most:
                seen.setdefault(value.casefold()[:_LONGEST_NAME], value[:_LONGEST_NAME])
        unknown = [value for value in values if value.lower() in MAYBE_MISSING]
        respelt = [value for value in values if seen.get(value.casefold(), value) != value]
        for doubtful, message in (
            (unknown, "has a value such as NA, None or ?, which was read as a group; if unknown, leave it empty"),
            (respelt, "has values that differ only in case, which were read as separate groups"),
        ):
            if doubtful:
                sheet.flag(column.is_in(doubtful).fill_null(False), "doubtful_group", f"{name!r} {message}", False)

    def _features(self, sheet: Sheet, taken: set[str]) -> None:
        listed = self.model.features
        spelt = {loose(name): name for name in (self.features if listed is None else listed)}
        for key, column in sheet.raw.items():
            if key in taken or key[:1] in ("", "@") or (listed is not None and key not in spelt):
                continue
            name = spelt.get(key) or column.name.strip()
            if name not in self.features and (len(self.features) >= MAX_FEATURES or len(name) > _LONGEST_NAME):
                message = f"features past the first {MAX_FEATURES:,}, or with very long names, are left out"
                if not any(fault.message.startswith(message) for fault in sheet.faults):
                    sheet.flag(column.is_not_null(), "too_many_columns", f"{message}; see `features`", False)
            elif kind := self.features.setdefault(name, FeatureType()).after(column, sheet.mark):
                _typed(sheet, name, column, kind, "the value counts as missing")

    def _require_update(self, sheet: Sheet) -> None:
        names = self.model.columns
        sheet.flag(sheet.lacks(ID), "no_id", f"the row has no {names.id!r} to join on", True)
        empty = np.logical_and.reduce([sheet.lacks(name) for name in late_columns(self.model)])
        message = f"the row has no {names.label!r}, attribute or usable group probabilities"
        sheet.flag(empty, "no_label", message, True)


def _typed(sheet: Sheet, name: str, column: pl.Series, kind: ColumnType, effect: str) -> None:
    if kind == "text":
        sheet.columns[name] = categories(column)
        return
    sheet.columns[name], unreadable = numbers(column, sheet.mark)
    sheet.flag(
        unreadable, "bad_number", f"{name!r} is not a finite number, or is ambiguous like 1,234; {effect}", False
    )


def _probabilities(sheet: Sheet, attribute: str, names: list[str], are_updates: bool) -> None:
    if not any(name in sheet.columns for name in names):
        return
    absent = np.full(len(sheet.lines), np.nan)
    table = np.array([sheet.columns[name].to_numpy() if name in sheet.columns else absent for name in names])
    with np.errstate(over="ignore", invalid="ignore"):
        bad = ~about_one(np.nansum(table, 0)) | (table < 0).any(0)
    message = f"the probabilities of {attribute!r} do not add up to 1; list a column for every group"
    sheet.flag(bad & ~np.isnan(table).all(0), "bad_probabilities", message, False)
    if are_updates:
        # Updates are merged column by column, so each must give all of these columns or none.
        for name, values in zip(names, np.where(bad, np.nan, np.nan_to_num(table)), strict=True):
            sheet.columns[name] = pl.Series(values, nan_to_null=True)


def _within(
    values: pl.Series, bad: pl.Series | None, bounds: tuple[float, float]
) -> tuple[pl.Series, pl.Series | None]:
    """Values outside the bounds become null, and join the bad ones."""
    plain = values.to_numpy()
    outside = pl.Series((plain < bounds[0]) | (plain > bounds[1]))
    return (values.set(outside, None), outside if bad is None else bad | outside) if outside.any() else (values, bad)
