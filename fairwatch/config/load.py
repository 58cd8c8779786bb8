"""Reads the config, and turns what is wrong with it into messages that name the line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from fairwatch.common.errors import ConfigError
from fairwatch.config.base import Section
from fairwatch.config.root import Config

ConfigLike = Config | Mapping[str, Any] | Path | str
_NEEDS_QUOTES = re.compile("cannot start any token|chomping|alphabetic or numeric|undefined alias")


class _Loader(yaml.SafeLoader):
    """Keeps a scalar as text unless its value is spelt the same: `NO`, `010` and `1.10` may be a log's values.

    Pydantic converts the text wherever a number or a boolean is wanted.
    """

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        value = super().construct_object(node, deep)
        converted = isinstance(node, yaml.ScalarNode) and not isinstance(value, str | None)
        same = converted and isinstance(value, int | float) and str(value).lower() == node.value.lower()
        return node.value if converted and not same else value


def load_config(source: ConfigLike) -> Config:
    """From a YAML file, or from a mapping of the same shape."""
    if isinstance(source, Config):
        return source
    if isinstance(source, Mapping):
        return _validated(source, Path.cwd(), "config", None)
    path = Path(source)
    try:
        text = path.read_bytes()
        tree = yaml.compose(text, _Loader)
        values = yaml.load(text, _Loader)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{path}:{line}: not valid YAML: {error.problem}{_hint(str(error.problem))}") from None
    except yaml.reader.ReaderError:
        raise ConfigError(f"{path}: not UTF-8 text, or it has control characters; save it as UTF-8") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(values, dict):
        raise ConfigError(f"{path}: expected a mapping with `models`; `fairwatch init LOG` drafts one")
    for key in _repeated_keys(tree, set()):
        raise ConfigError(f"{path}:{key.start_mark.line + 1}: {key.value!r} is given twice")
    return _validated(values, path.absolute().parent, str(path), tree)


def _hint(problem: str) -> str:
    if "'\\t'" in problem:
        return "; indent with spaces, not tabs"
    return "; put values such as >50K, *.csv or %d/%m/%Y in quotes" if _NEEDS_QUOTES.search(problem) else ""


def _validated(values: Mapping[str, Any], folder: Path, origin: str, tree: yaml.Node | None) -> Config:
    try:
        return Config.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            place = ".".join(map(str, problem["loc"])) or "the top level"
            problems.append(f"{origin}{_line(tree, problem['loc'])}: {place}: {_cause(problem)}")
        raise ConfigError("\n".join(problems)) from None


def _cause(problem: ErrorDetails) -> str:
    match problem["type"]:
        case "extra_forbidden":
            known = set(_keys(Section))
            key = str(problem["loc"][-1])
            if key in known:
                return "unknown key here; check its indentation"
            close = get_close_matches(key.lower(), sorted(known), n=1)
            return f"unknown key; did you mean `{close[0]}`?" if close else "unknown key"
        case "missing":
            return "this key is required"
        case "model_type" | "dict_type":
            return "expected a mapping of keys to values"
        case "list_type":
            return "expected a list, such as [a, b]"
        case "string_pattern_mismatch" if problem["loc"][-1] == "[key]":
            return "a name cannot start with a dot or contain /, \\ or *"
    return problem["msg"].removeprefix("Value error, ")


def _keys(section: type[Section]) -> Iterator[str]:
    yield from section.model_fields
    for kind in section.__subclasses__():
        yield from _keys(kind)


def _line(node: yaml.Node | None, place: Sequence[int | str]) -> str:
    line = ""
    for step in place:
        if isinstance(node, yaml.MappingNode):
            mark, node = next(((key, value) for key, value in node.value if key.value == str(step)), (None, None))
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            mark = node = node.value[step] if step < len(node.value) else None
        else:
            break
        line = f":{mark.start_mark.line + 1}" if mark else line
    return line


def _repeated_keys(node: yaml.Node | None, visited: set[int]) -> Iterator[yaml.Node]:
    """PyYAML keeps the last of two equal keys, which would silently drop an attribute."""
    if not isinstance(node, yaml.CollectionNode) or id(node) in visited:
        return
    visited.add(id(node))
    children = node.value
    if isinstance(node, yaml.MappingNode):
        names = [key.value for key, _ in node.value]
        yield from (key for index, (key, _) in enumerate(node.value) if key.value in names[:index])
        children = [value for _, value in node.value]
    for child in children:
        yield from _repeated_keys(child, visited)
