"""Which columns a model's config asks for, and how a log's names are matched to them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from fairwatch.config.model import Model

ColumnType = Literal["number", "text"]


@lru_cache(maxsize=8192)
def loose(name: str) -> str:
    """Names match whatever their case and spacing."""
    return "_".join(name.casefold().split())


@lru_cache(maxsize=8192)
def literal(name: str) -> str:
    """A name that polars will not take for a pattern."""
    bare = name.strip()
    return f"({bare})" if bare == "*" or (bare.startswith("^") and bare.endswith("$")) else name


@dataclass(frozen=True)
class Wanted:
    """What a reader must know before it parses: names that must not be missed, and those to keep as written."""

    names: frozenset[str] = frozenset()
    verbatim: frozenset[str] = frozenset()

    @classmethod
    def by(cls, model: Model) -> "Wanted":
        types = attribute_columns(model)
        texts = (model.columns.id, model.columns.version, *(name for name, kind in types.items() if kind == "text"))
        verbatim = [name for name in texts if name]
        return cls(frozenset({*model.columns.named.values(), *types}), frozenset(map(loose, verbatim)))


NOTHING_WANTED = Wanted()


def attribute_columns(model: Model) -> dict[str, ColumnType]:
    """A column that one attribute reads as a number stays a number for all."""
    texts: list[str | None] = []
    numbers: list[str | None] = []
    for attribute in model.attributes.values():
        (numbers if attribute.bins else texts).append(attribute.column)
        texts.append(attribute.truth)
        numbers += [attribute.sample_rate, *(attribute.probabilities or {}).values()]
        if attribute.infer:
            texts += attribute.infer.categorical
            numbers += attribute.infer.numeric
    types: dict[str, ColumnType] = {name: "text" for name in texts if name}
    types.update({name: "number" for name in numbers if name})
    return types


def sensitive_columns(model: Model) -> list[str]:
    """Columns that are not features by default. One that is only binned, such as age, stays a feature."""
    return [name for item in model.attributes.values() if not item.bins for name in item.sensitive_columns]
