"""`fairwatch check` as an assertion, for pytest or unittest."""

import warnings
from collections.abc import Sequence

from fairwatch.check.run import check
from fairwatch.check.verdict import Verdict
from fairwatch.config.load import ConfigLike, load_config
from fairwatch.decode.logs import Log
from fairwatch.replay.frames import as_logs


class FairnessWarning(UserWarning):
    """The verdict is yellow."""


def assert_fair(
    config: ConfigLike,
    log: Log | list[Log],
    labels: Log | list[Log] | None = None,
    model: str | None = None,
    *,
    against: Log | list[Log] | None = None,
    folds: str | None = None,
    metrics: Sequence[str] = (),
    strict: bool = False,
) -> Verdict:
    """Fails when the verdict is red or inconclusive. Yellow warns, or fails if `strict`.

    Logs are files or data frames, and `config` is a file or a mapping.

    >>> config = {"models": {"loans": {"attributes": {"sex": {"column": "sex"}}}}}
    >>> assert_fair(config, rows.assign(score=model.predict_proba(X)[:, 1]))  # doctest: +SKIP
    """
    __tracebackhide__ = True
    name, settings = load_config(config).pick(model)
    verdict = check(name, settings, as_logs(log), as_logs(labels), as_logs(against), folds, metrics)
    if verdict.exit_code or (strict and verdict.status == "yellow"):
        raise AssertionError(verdict.explain())
    if verdict.status == "yellow":
        warnings.warn(verdict.explain(), FairnessWarning, stacklevel=2)
    return verdict
