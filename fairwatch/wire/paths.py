"""Dotted paths into a JSON document."""

from collections.abc import Iterator
from typing import Any

from fairwatch.wire.limits import MAX_DEPTH, MAX_NAME_LENGTH


def at_path(value: Any, path: str, depth: int = 0) -> Any:
    """None if nothing is there. In a list, a number picks one item, and `*` or a name visits every item."""
    if not path:
        return value
    step, _, rest = path.partition(".")
    if isinstance(value, dict):
        return value[path] if path in value else at_path(value.get(step), rest, depth)
    if not isinstance(value, list) or depth >= MAX_DEPTH:
        return None
    if step.isdecimal():
        return at_path(value[int(step)], rest, depth) if int(step) < len(value) else None
    found = [at_path(item, rest if step == "*" else path, depth + 1) for item in value]
    return found if any(item is not None for item in found) else None


def leaves(row: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Every value that is not an object, by its path."""
    for key, value in row.items():
        if not isinstance(value, dict):
            yield prefix + key, value
        elif depth < MAX_DEPTH and len(prefix) + len(key) < MAX_NAME_LENGTH:
            yield from leaves(value, f"{prefix}{key}.", depth + 1)
