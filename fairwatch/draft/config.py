"""Writes a guess out as a commented config, and says how the outputs were read."""

import glob
import math
import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl
import yaml

from fairwatch.common.errors import InputError
from fairwatch.config.model import Model
from fairwatch.decode.batch import Batch
from fairwatch.decode.columns import Wanted, loose
from fairwatch.decode.logs import read_log
from fairwatch.decode.sagemaker import unwrap_sagemaker
from fairwatch.decode.values import outcome_key
from fairwatch.draft.guess import ROLE_NAMES, Guess, filled_columns, guess_columns

_SAMPLE_ROWS = 50_000


def draft_config(
    log: Path, model: str | None, labels: list[Path], time_format: str | None = None, names: Sequence[str] = ()
) -> tuple[str, list[str]]:
    """The config's text, and sentences on how the log was read."""
    guess = _guess(log, labels, time_format, names)
    readings = _readings(guess)
    sources = [
        f"      - {{file: {_path(path)}{kind}}}"
        for path, kind in [(log, ""), *((path, ", kind: labels") for path in labels)]
    ]
    # A role's default name would otherwise pick up a column that holds something else.
    columns = {role: f"no_{role}" for role in guess.unfit} | guess.roles
    lines = [
        "# Drafted by `fairwatch init`. Check how the outputs are read:",
        *(f"#   {reading}" for reading in readings),
        "models:",
        f"  {_quoted(model or _name(log.name.partition('.')[0]))}:",
        "    sources:  # what `fairwatch run` follows; globs work",
        *sources,
        f"    columns: {{{', '.join(f'{role}: {_quoted(name)}' for role, name in columns.items())}}}",
        *([f"    payload: {{names: [{', '.join(map(_quoted, names))}]}}"] if names else []),
        *([f"    time_format: {_quoted(guess.time_format)}"] if guess.time_format else []),
        *(
            ["    threshold: 0.5  # a score from here up is a positive decision"]
            if "decision" not in guess.roles
            else []
        ),
        *(
            f"    {key}_{role}: {_quoted(value)}"
            for role, found in guess.positives.items()
            for key, value in _values(*found)
        ),
        "    favourable: positive  # `negative` if a positive decision harms the person, as a fraud flag does",
        "    labels: {mature_after: 0s}  # how long outcomes take to arrive, such as 30d",
        "    attributes:",
        *_attributes(guess),
    ]
    return "\n".join(lines) + "\n", readings


def _head(path: Path, names: Sequence[str]) -> pl.DataFrame:
    """The first rows, with SageMaker's records unwrapped."""
    if len(set(names)) < len(names):
        raise InputError("--names lists a name twice")
    wanted = Wanted(frozenset(name for own in ROLE_NAMES.values() for name in own))
    raw = Batch(next(read_log(path, wanted), Batch.of_objects([], [])).frame.head(_SAMPLE_ROWS))
    # Only its payload settings matter, but a model needs an attribute.
    stand_in = Model.model_validate({"attributes": {"any": {"column": "any"}}, "payload": {"names": names}})
    rows = unwrap_sagemaker(raw, stand_in)
    if any(fault.reason == "unnamed_features" for fault in rows.faults):
        raise InputError(f"{path}: the captured inputs have no names; list them in order, as in --names age,income,sex")
    if rows.faults and not rows.frame.height:
        raise InputError(f"{path}: {rows.faults[0].message}")
    # In a capture, these are features that were renamed so as not to pass for the model's own outputs.
    return rows.frame if rows is raw else rows.frame.select(pl.exclude(r"^request\.(score|decision|time)$"))


def _guess(log: Path, labels: list[Path], time_format: str | None, names: Sequence[str]) -> Guess:
    heads = [_head(path, names) for path in (log, *labels)]
    if not heads[0].height:
        raise InputError(f"{log}: there are no readable rows")
    try:
        guess = guess_columns(heads[0], time_format)
    except InputError as error:
        raise InputError(f"{log}: {error}") from None
    for path, head in zip(labels, heads[1:], strict=True):
        free = filled_columns(head)
        if "id" not in guess.roles:
            raise InputError(f"{log}: no column looks like an id, so the labels cannot be joined")
        if loose(guess.roles["id"]) not in map(loose, free):
            raise InputError(f"{path}: there is no {guess.roles['id']!r} to join on; name the id as the log does")
        guess.take_role("label", free)
    return guess


def _readings(guess: Guess) -> list[str]:
    roles = guess.roles
    readings = {
        "score": f"{roles['score']!r}, as the probability of the positive label"
        if "score" in roles
        else "none, so no calibration gap",
        "decision": "none logged; a score of 0.5 or more counts as positive",
        "label": "none found, so no error-rate or calibration gaps until labels are sent by id",
        "time": repr(roles["time"])
        if "time" in roles
        else "none; the daemon uses arrival time, and `report` has no windows",
        "id": repr(roles["id"]) if "id" in roles else "none, so late labels cannot be joined",
    }
    for role, (positive, others) in guess.positives.items():
        readings[role] = f"{roles[role]!r}, where {positive!r} is positive" + (
            f" and {others[0]!r} negative" if others else ""
        )
        readings[role] += (
            f"; {', '.join(map(repr, others[1:4]))} would be reported as stray (see `task: multiclass`)"
            if others[1:]
            else ""
        )
    return [f"{role}: {reading}" for role, reading in readings.items()]


def _values(positive: str, others: list[str]) -> list[tuple[str, str]]:
    usual = {outcome_key(value) for value in (positive, *others[:1])} <= {"0", "1"}
    return [("positive", positive), *([] if usual else [("negative", value) for value in others[:1]])]


def _attributes(guess: Guess) -> list[str]:
    lists = {"numeric": guess.numeric, "categorical": guess.categorical}
    infer = (
        "{" + ", ".join(f"{kind}: [{', '.join(map(_quoted, names))}]" for kind, names in lists.items() if names) + "}"
    )
    has_proxies = bool(guess.numeric or guess.categorical)
    taken = {"segment"}
    lines = [f"      {_key(name, taken)}: {{column: {_quoted(name)}}}" for name in guess.observed]
    lines += [
        f"      {_key(name + '_band', taken)}: {{column: {_quoted(name)}, bins: {bins}}}"
        for name, bins in guess.binned.items()
    ]
    for name, share in guess.partly_known.items():
        key, column = _key(name, taken), _quoted(name)
        lines += [
            f"      # Only {share:.0%} of rows have {column}, so these gaps speak for those rows alone.",
            "      # If they were drawn at random (self-reports are not), this gives gaps for everyone:",
            f"      #   {key}: {{column: {column}, sample: random{f', infer: {infer}' * has_proxies}}}",
            f"      {key}: {{column: {column}}}",
        ]
    if has_proxies:
        lines += [
            "      # Segments that fairwatch discovers. They are not protected groups: keep the columns that say most",
            "      # about the people whom you want to protect.",
            "      segment:",
            f"        infer: {infer}",
        ]
    return lines


def _name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text).strip("_")[:60] or "model"


def _key(column: str, taken: set[str]) -> str:
    """An attribute's name that no other has."""
    key = _name(column)
    while key in taken:
        key += "_"
    taken.add(key)
    return _quoted(key)


def _path(path: Path) -> str:
    return _quoted(glob.escape(str(path.absolute())))


def _quoted(text: str) -> str:
    """Bare only where YAML reads it back as the same text."""
    if text in ("0", "1") or (re.fullmatch(r"[A-Za-z_/][\w./-]*", text, re.ASCII) and yaml.safe_load(text) == text):
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).rstrip("\n")
