"""Watches a production model's fairness, also when the sensitive attribute is not logged."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `import fairwatch` stays cheap inside a model server.
_HOMES = {
    "Client": "fairwatch.client",
    "ConfigError": "fairwatch.common.errors",
    "FairClassifier": "fairwatch.mitigation.penalised",
    "FairRegressor": "fairwatch.mitigation.penalised",
    "FairwatchError": "fairwatch.common.errors",
    "GroupMixture": "fairwatch.mixture.estimator",
    "InputError": "fairwatch.common.errors",
    "Residualizer": "fairwatch.mitigation.residualizer",
    "load_config": "fairwatch.config.load",
    "report": "fairwatch.replay.frames",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairwatch' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
