"""The rows that a retrain may learn from: labelled, matured, without duplicates, in time order."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array, divide
from fairwatch.common.errors import InputError
from fairwatch.common.times import format_duration
from fairwatch.config.model import Model
from fairwatch.config.retrain import Retrain
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import ARRIVAL, DECISION, LABEL, LINE, stack
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.logs import Log
from fairwatch.decode.tally import Tally
from fairwatch.engine.clock import Clock
from fairwatch.engine.joins import Joins
from fairwatch.gaps.blockers import LOPSIDED
from fairwatch.ledger.fields import decisions_in, floats
from fairwatch.replay.inputs import OrderedRows
from fairwatch.store.database import Database
from fairwatch.store.journal import Journal

FEWEST_ROWS, FEWEST_OF_A_CLASS = 300, 10


@dataclass
class Parts:
    """Oldest to newest. DECISION is the live model's on every row."""

    training: pl.DataFrame
    choosing: pl.DataFrame
    held_out: pl.DataFrame
    scope: str  # "all", "approved" or "refused"
    timed: bool
    notices: list[str]


def logged_rows(model: Model, logs: Sequence[Log], labels: Sequence[Log], tally: Tally) -> OrderedRows:
    return OrderedRows.of_logs(Decoder.for_model(model), logs, labels, tally)


def stored_rows(state_dir: Path, name: str, model: Model, after: int | None = None) -> OrderedRows:
    database = Database(state_dir, writer=False)

    def frames(kind: Kind) -> Iterable[pl.DataFrame]:
        found = (frame for _, frame in Journal(database, name).frames(kind))
        if kind == "predictions" and after is not None:
            found = (frame.filter(pl.coalesce(pl.col("^@time$"), ARRIVAL) > after) for frame in found)
        return (frame for frame in found if frame.height)

    try:
        with database.transaction():
            return OrderedRows(model, frames("predictions"), frames("labels"))
    finally:
        database.close()


def with_decisions(frame: pl.DataFrame, model: Model) -> pl.DataFrame:
    decisions = decisions_in(frame, model.threshold).astype(float)
    return frame.with_columns(pl.Series(DECISION, decisions), pl.Series(LABEL, floats(frame, LABEL), nan_to_null=True))


def newest(frames: Iterable[pl.DataFrame], most: int) -> pl.DataFrame:
    kept: deque[pl.DataFrame] = deque()
    rows = 0
    for frame in frames:
        kept.append(frame)
        rows += frame.height
        while rows - kept[0].height >= most:
            rows -= kept.popleft().height
    return stack(list(kept)).tail(most) if kept else pl.DataFrame()


def split(rows: OrderedRows, model: Model, settings: Retrain) -> Parts:
    if not len(rows):
        raise InputError("cannot retrain: there are no rows")
    clock, delay = Clock(model.shortest_window), model.labels.mature_after
    times, decisions = [], []

    def labelled(frame: pl.DataFrame) -> pl.DataFrame:
        frame = with_decisions(frame, model)
        clock.observe(frame[ARRIVAL].to_numpy())
        unlabelled = frame.select(ARRIVAL, DECISION).filter(frame[LABEL].is_null())
        times.append(unlabelled[ARRIVAL].to_numpy())
        decisions.append(unlabelled[DECISION].to_numpy().astype(np.int8))
        return frame.drop_nulls(LABEL)

    frame, notices = newest(map(labelled, rows), settings.max_rows), []
    if frame.height == settings.max_rows:
        notices.append(f"Only the newest {settings.max_rows:,} labelled rows were used; see `max_rows`.")
    if frame.height:
        frame = Joins().admit(frame.with_columns(pl.lit(0).alias(LINE))).frame
    found, has_times = frame.height, bool(clock.now)
    if has_times and delay:
        frame = frame.filter(pl.col(ARRIVAL) <= (clock.now or 0) - delay)
    if frame.height < FEWEST_ROWS:
        young = f" ({found - frame.height:,} more are younger than `labels.mature_after`, {format_duration(delay)})"
        raise InputError(
            f"cannot retrain: too few labels. {frame.height:,} rows have a matured label"
            f"{young * (found > frame.height)}, and {FEWEST_ROWS} are needed"
        )
    if not has_times:
        notices.append("The rows have no time, so they were split in the order given, and all labels count as mature.")
    when = np.concatenate(times)
    unlabelled = np.concatenate(decisions)[(when >= frame[ARRIVAL][0]) & (when <= frame[ARRIVAL][-1])]
    frame, scope = _scoped(frame, np.bincount(unlabelled, minlength=2), model)
    if scope != "all":
        notices.append(
            f"Almost only {scope} cases have labels, so the candidates are trained and judged on {scope} cases alone. "
            "Nothing here says how they would treat the others."
        )
    first, second = (
        int(frame.height * share) for share in (settings.training_share, (1 + settings.training_share) / 2)
    )
    parts = Parts(frame[:first], frame[first:second], frame[second:], scope, has_times, notices)
    _require_both_classes(frame, parts, model)
    return parts


def _scoped(frame: pl.DataFrame, unlabelled: Array, model: Model) -> tuple[pl.DataFrame, str]:
    labelled = np.bincount(frame[DECISION].to_numpy().astype(np.intp), minlength=2)
    coverage = divide(labelled, labelled + unlabelled, otherwise=np.nan)
    for covered in (0, 1):
        if coverage[1 - covered] < LOPSIDED * coverage[covered] and unlabelled[1 - covered] >= FEWEST_OF_A_CLASS:
            approved = bool(covered) == (model.favourable == "positive")
            return frame.filter(pl.col(DECISION) == covered), "approved" if approved else "refused"
    return frame, "all"


def _require_both_classes(frame: pl.DataFrame, parts: Parts, model: Model) -> None:
    if frame[LABEL].n_unique() < 2:
        raise InputError(
            f"cannot retrain: the labels have one class only ({'all' if frame[LABEL][0] else 'none'} of "
            f"{frame.height:,} are the `positive_label`, {model.positive_label!r})"
        )
    for name, part in (("oldest", parts.training), ("middle", parts.choosing), ("newest", parts.held_out)):
        positives = int(part[LABEL].sum())
        if min(positives, part.height - positives) < FEWEST_OF_A_CLASS:
            raise InputError(
                f"cannot retrain: too few labels of one class. The {name} {part.height:,} rows have {positives:,} "
                f"positive labels, and each of the three parts needs {FEWEST_OF_A_CLASS} of each class"
            )
