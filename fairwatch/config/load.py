"""Reads the config, and turns what is wrong with it into messages that name the line."""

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


def load_config(source: ConfigLike) -> Config:
    """From a YAML file, or from a mapping of the same shape."""
    if isinstance(source, Config):
        return source
    if isinstance(source, Mapping):
        return _validated(source, Path.cwd(), "config", None)
    path = Path(source)
    try:
        text = path.read_bytes()
        tree = yaml.compose(text, yaml.SafeLoader)
        values = yaml.safe_load(text)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{path}:{line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(values, dict):
        raise ConfigError(f"{path}: expected a mapping with `models`; `fairwatch init LOG` drafts one")
    for key in _repeated_keys(tree, set()):
        raise ConfigError(f"{path}:{key.start_mark.line + 1}: {key.value!r} is given twice")
    return _validated(values, path.absolute().parent, str(path), tree)


def _validated(values: Mapping[str, Any], folder: Path, origin: str, tree: yaml.Node | None) -> Config:
    try:
        return Config.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        problems = (
            f"{origin}{_line(tree, problem['loc'])}: {'.'.join(map(str, problem['loc']))}: {_cause(problem)}"
            for problem in error.errors()
        )
        raise ConfigError("\n".join(problems)) from None


def _cause(problem: ErrorDetails) -> str:
    match problem["type"]:
        case "extra_forbidden":
            known = {name for section in Section.__subclasses__() for name in section.model_fields}
            key = str(problem["loc"][-1])
            close = get_close_matches(key, known - {key}, n=1)
            return f"unknown key; did you mean `{close[0]}`?" if close else "unknown key"
        case "missing":
            return "this key is required"
        case "model_type":
            return "expected a mapping of keys to values"
        case "string_pattern_mismatch":
            return "a name cannot start with a dot or contain /, \\ or *"
    return problem["msg"].removeprefix("Value error, ")


def _line(node: yaml.Node | None, place: Sequence[int | str]) -> str:
    line = ""
    for step in place:
        if isinstance(node, yaml.MappingNode):
            mark, node = next(((key, value) for key, value in node.value if key.value == str(step)), (None, None))
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            mark = node = node.value[step]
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
