"""A saved candidate's decisions for a log, as CSV."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.decode.batch import LINE
from fairwatch.decode.columns import Wanted, loose
from fairwatch.decode.logs import read_log
from fairwatch.decode.numerals import decimal_mark, numbers
from fairwatch.decode.tally import Tally
from fairwatch.decode.values import ids
from fairwatch.render.words import problem_in_words
from fairwatch.retrain.candidate import CandidateModel
from fairwatch.retrain.features import find_column

_FORMULA, _NEGATIVE_NUMBER = r"^[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]", r"^-\d+(\.\d+)?$"


def predictions(model: CandidateModel, log: Path, say: Callable[[str], object]) -> pl.DataFrame:
    """`id, score, decision` in the log's order. The log needs only the features; without ids, lines are numbered."""
    texts = [model.columns["id"], *model.group_columns, *(each.name for each in model.features if each.levels)]
    wanted = Wanted(frozenset({*texts, *(each.name for each in model.features)}), frozenset(map(loose, texts)))
    tally, parts, seen, unreadable = Tally(), [], set(), dict[str, int]()
    for batch in read_log(log, wanted):
        tally.note(batch.faults, "predictions", str(log))
        frame = batch.frame
        seen.update(frame.columns)
        mark = decimal_mark(find_column(frame, model.columns["score"]))
        for name in (each.name for each in model.features if not each.levels):
            values, bad = numbers(find_column(frame, name), mark)
            frame = frame.with_columns(values.alias(name))
            unreadable[name] = unreadable.get(name, 0) + (0 if bad is None else int(bad.sum()))
        own = {"id": ids(find_column(frame, model.columns["id"])), "line": frame[LINE], "score": model.scores(frame)}
        parts.append(pl.DataFrame(own))
    for problem in tally.describe_problems():
        say(problem_in_words(problem))
    if not any(part.height for part in parts):
        raise InputError(f"{log}: there are no rows")
    try:
        model.require(list(seen))
    except InputError as error:
        raise InputError(f"{log}: {error}") from None
    for name in (name for name, count in unreadable.items() if count):
        say(f"{name!r} is not a number in {unreadable[name]:,} rows; it counts as missing there")
    for name in (name for name in model.group_columns if loose(name) not in set(map(loose, seen))):
        say(f"no row has {name!r}, so groups were inferred from the features")
    table = pl.concat(parts).sort("line", maintain_order=True)
    names = table["id"] if table["id"].count() else table["line"].cast(pl.String)
    # A spreadsheet would run an id that looks like a formula.
    risky = names.str.contains(_FORMULA) & ~names.str.contains(_NEGATIVE_NUMBER)
    decision = (pl.col("score") >= model.threshold).cast(pl.Int8)
    return table.select(id=pl.when(risky).then("'" + names).otherwise(names), score="score", decision=decision)
