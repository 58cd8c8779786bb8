"""Folders in which each file adds one thing, such as a command, a route or a job."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType


def modules_in(package: ModuleType) -> Iterator[ModuleType]:
    return (import_module(f"{package.__name__}.{info.name}") for info in pkgutil.iter_modules(package.__path__))
